//! The run-length encodings of ORC's DIRECT columns. A header byte counts either a run or the literals that follow.

const SHORTEST_RUN: usize = 3;
const LONGEST_RUN: usize = 130;
const MOST_LITERALS: usize = 128;

pub fn put_unsigned(out: &mut Vec<u8>, mut value: u128) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn put_signed(out: &mut Vec<u8>, value: i128) {
    put_unsigned(out, (value << 1 ^ value >> 127) as u128);
}

/// `step` gives the bytes that stand for the difference between two values, if a run can have it.
fn put_runs<T: Copy, const N: usize>(
    out: &mut Vec<u8>,
    values: &[T],
    step: impl Fn(T, T) -> Option<[u8; N]>,
    put: impl Fn(&mut Vec<u8>, T),
) {
    let put_literals = |out: &mut Vec<u8>, literals: &[T]| {
        for group in literals.chunks(MOST_LITERALS) {
            out.push((group.len() as u8).wrapping_neg());
            group.iter().for_each(|&value| put(out, value));
        }
    };
    let (mut written, mut at) = (0, 0);
    while at + SHORTEST_RUN <= values.len() {
        let mut steps = values[at..].windows(2).take(LONGEST_RUN - 1).map_while(|pair| step(pair[0], pair[1]));
        let run = steps.next().map(|first| (first, 2 + steps.take_while(|next| *next == first).count()));
        match run.filter(|(_, length)| *length >= SHORTEST_RUN) {
            Some((step, length)) => {
                put_literals(out, &values[written..at]);
                out.push((length - SHORTEST_RUN) as u8);
                out.extend(step);
                put(out, values[at]);
                at += length;
                written = at;
            }
            None => at += 1,
        }
    }
    put_literals(out, &values[written..]);
}

pub fn put_integers(out: &mut Vec<u8>, values: impl Iterator<Item = i64>, put: impl Fn(&mut Vec<u8>, i64)) {
    // A step of -128 is allowed, but some readers cannot negate it.
    let step =
        |from: i64, to: i64| to.checked_sub(from).filter(|step| step.unsigned_abs() < 128).map(|step| [step as u8]);
    put_runs(out, &values.collect::<Vec<_>>(), step, put);
}

pub fn of_bytes(values: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    put_runs(&mut out, values, |from, to| (from == to).then_some([]), Vec::push);
    out
}

/// Each of `flags` is 0 or 1.
pub fn of_flags(flags: &[u8]) -> Vec<u8> {
    let packed = |eight: &[u8]| eight.iter().zip((0..8).rev()).map(|(flag, bit)| flag << bit).sum();
    of_bytes(&flags.chunks(8).map(packed).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_and_literals_are_laid_out_as_the_format_says() {
        let mut out = Vec::new();
        put_integers(&mut out, [300, 9, 8, 7, 6, 50].into_iter(), |out, value| put_unsigned(out, value as u128));
        assert_eq!(out, [0xff, 0xac, 0x02, 0x01, 0xff, 9, 0xff, 50]);
        assert_eq!(of_bytes(&[5; 131]), [127, 5, 0xff, 5]);
        assert_eq!(of_flags(&[1, 0, 1]), [0xff, 0b1010_0000]);
    }
}
