//! One stream of text cut between its records, so that several threads can parse it.

use std::io::{self, Read};

use bytes::Bytes;

use super::reader::MAX_RECORD_BYTES;

#[derive(Clone, Debug)]
pub struct Block {
    pub text: Bytes,
    pub lines_before: u64,
}

pub struct Blocks<R> {
    input: R,
    block_bytes: usize,
    /// Given where a field may start with `"`, and then hold line breaks.
    delimiter: Option<u8>,
    rest: Vec<u8>,
    lines: u64,
}

impl<R: Read> Blocks<R> {
    pub fn new(input: R, block_bytes: usize, delimiter: Option<u8>) -> Self {
        Blocks { input, block_bytes, delimiter, rest: Vec::new(), lines: 0 }
    }

    /// Where the last whole record ends. The last byte is left out, since it may be the CR of a CRLF.
    fn end_of_records(&self, text: &[u8]) -> Option<usize> {
        let last_break = |from: usize, to: usize| {
            let at = from + memchr::memrchr2(b'\n', b'\r', text.get(from..to.min(text.len() - 1))?)?;
            Some(at + 1 + usize::from(text[at..].starts_with(b"\r\n")))
        };
        let Some(delimiter) = self.delimiter else { return last_break(0, text.len()) };
        let (mut end, mut outside_from) = (None, Some(0));
        let mut quotes = memchr::memchr_iter(b'"', text).peekable();
        while let Some(at) = quotes.next() {
            let before = || text[..at].iter().rfind(|byte| **byte != b' ');
            match outside_from {
                None if quotes.next_if_eq(&(at + 1)).is_some() => {}
                None => outside_from = Some(at + 1),
                Some(from) if before().is_none_or(|byte| [delimiter, b'\n', b'\r'].contains(byte)) => {
                    (end, outside_from) = (last_break(from, at).or(end), None);
                }
                Some(_) => {}
            }
        }
        outside_from.and_then(|from| last_break(from, text.len())).or(end)
    }

    fn next_block(&mut self) -> io::Result<Option<Block>> {
        let mut text = std::mem::take(&mut self.rest);
        let end = loop {
            let wanted = self.block_bytes.max(text.len());
            text.reserve(wanted);
            // The parser names the place of a record that is too long.
            if self.input.by_ref().take(wanted as u64).read_to_end(&mut text)? < wanted
                || text.len() > 2 * MAX_RECORD_BYTES
            {
                break text.len();
            } else if let Some(end) = self.end_of_records(&text) {
                break end;
            }
        };
        self.rest = text.split_off(end);
        let lines_before = self.lines;
        let count = |byte| memchr::memchr_iter(byte, &text).count() as u64;
        self.lines += Some(count(b'\n')).filter(|lines| *lines > 0).unwrap_or_else(|| count(b'\r'));
        Ok((!text.is_empty()).then(|| Block { text: text.into(), lines_before }))
    }
}

impl<R: Read> Iterator for Blocks<R> {
    type Item = io::Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().transpose()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::{Quoting, TextDialect, TextReader};
    use super::*;

    fn records(text: &[u8], lines_before: u64) -> Vec<(u64, [Option<String>; 2])> {
        let dialect = TextDialect { quoting: Quoting::Csv, ..TextDialect::plain(",", None) };
        let batches = TextReader::new(text, "", dialect, vec![0, 1]).after(lines_before).map(Result::unwrap);
        let rows = |batch: super::super::TextBatch| {
            let cells =
                batch.columns[0].iter().zip(&batch.columns[1]).map(|(a, b)| [a, b].map(|cell| cell.map(String::from)));
            batch.lines.iter().map(|line| line.0).zip(cells).collect::<Vec<_>>()
        };
        batches.flat_map(rows).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn blocks_hold_the_records_of_the_whole(
            fields in prop::collection::vec(r#"(a[a"]{0,2}| ?"([a,\n]|""){0,4}"|)(,|\n|\r\n)"#, 0..20),
            block_bytes in 2..30usize,
        ) {
            let text = fields.concat();
            let blocks = Blocks::new(text.as_bytes(), block_bytes, Some(b',')).map(Result::unwrap);
            let read: Vec<_> = blocks.flat_map(|block| records(&block.text, block.lines_before)).collect();
            prop_assert_eq!(read, records(text.as_bytes(), 0));
        }
    }
}
