//! Exact work on a column of keys: counting those that repeat, and looking them up. NULL is no key.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Int64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::os::parallel;
use crate::os::spill::{self, Buckets};

/// A bitmap of at most so many bits for each key is no larger than their hash set.
const BITS_FOR_A_KEY: u64 = 128;

/// One value for each row, equal only where all the columns are equal or both NULL.
pub fn combined(columns: &[ArrayRef]) -> Result<BinaryArray> {
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
    Ok(RowConverter::new(fields)?.convert_columns(columns)?.try_into_binary()?)
}

enum Keys {
    Words(Int64Array),
    Bytes(BinaryArray),
}

impl Keys {
    fn of(column: &ArrayRef) -> Result<Keys> {
        Ok(match column.data_type() {
            DataType::Utf8 => Keys::Bytes(column.as_string::<i32>().clone().into()),
            DataType::Binary => Keys::Bytes(column.as_binary().clone()),
            other if other.is_integer() || other.is_temporal() => {
                Keys::Words(cast(column, &DataType::Int64)?.as_primitive().clone())
            }
            _ => {
                let (offsets, bytes, _) = combined(&[Arc::clone(column)])?.into_parts();
                Keys::Bytes(BinaryArray::new(offsets, bytes, column.logical_nulls()))
            }
        })
    }
}

/// One thread's share of a column.
#[derive(Default)]
pub struct Gathered {
    buckets: Buckets,
    are_words: bool,
}

impl Gathered {
    pub fn add(&mut self, column: &ArrayRef) -> Result<()> {
        match Keys::of(column)? {
            Keys::Bytes(keys) => keys.iter().flatten().try_for_each(|key| self.buckets.add_pair(key, &[])),
            Keys::Words(keys) => {
                self.are_words = true;
                keys.iter().flatten().try_for_each(|key| self.buckets.add_word(key))
            }
        }
    }
}

#[derive(Default)]
pub struct Repeats {
    pub distinct: u64,
    /// The keys that occur more than once.
    pub repeated: u64,
    pub examples: KeySet,
}

/// Whether each key has come again.
#[derive(Default)]
struct Seen {
    words: HashMap<i64, bool>,
    bytes: HashMap<Box<[u8]>, bool>,
}

impl Repeats {
    /// With about `examples` of the repeated keys, or all if they are fewer.
    pub fn among(shares: Vec<Gathered>, examples: usize) -> Result<Repeats> {
        let are_words = shares.iter().any(|share| share.are_words);
        let all: Vec<Buckets> = shares.into_iter().map(|share| share.buckets).collect();
        let count = |(found, seen): &mut (Repeats, Seen), bucket: spill::Bucket| {
            if are_words {
                bucket.words(|key| _ = seen.words.entry(key).and_modify(|again| *again = true).or_default())?;
            } else {
                bucket.pairs(|key, _| match seen.bytes.get_mut(key) {
                    Some(again) => *again = true,
                    None => _ = seen.bytes.insert(key.into(), false),
                })?;
            }
            found.distinct += (seen.words.len() + seen.bytes.len()) as u64;
            let mut is_example = |again: bool| {
                found.repeated += u64::from(again);
                again && found.repeated <= examples as u64
            };
            found.examples.words.extend(seen.words.drain().filter(|key| is_example(key.1)).map(|key| key.0));
            found.examples.bytes.extend(seen.bytes.drain().filter(|key| is_example(key.1)).map(|key| key.0));
            Ok(())
        };
        let mut total = Repeats::default();
        for (found, _) in
            parallel::share(spill::buckets(&all), spill::threads_for(&all), || Ok(Default::default()), count)?
        {
            total.distinct += found.distinct;
            total.repeated += found.repeated;
            total.examples.words.extend(found.examples.words);
            total.examples.bytes.extend(found.examples.bytes);
        }
        Ok(total)
    }
}

#[derive(Debug, Default)]
pub struct KeySet {
    words: HashSet<i64>,
    bytes: HashSet<Box<[u8]>>,
    /// In place of `words`: the least, and a bit for each number from there.
    bitmap: Option<(i64, Vec<u64>)>,
}

impl KeySet {
    pub fn add(&mut self, column: &ArrayRef) -> Result<()> {
        match Keys::of(column)? {
            Keys::Words(keys) => self.words.extend(keys.iter().flatten()),
            Keys::Bytes(keys) => self.bytes.extend(keys.iter().flatten().map(Box::from)),
        }
        Ok(())
    }

    /// Ids are mostly dense, and their bitmap stays in the processor's cache.
    pub fn finished(self) -> KeySet {
        let Some((&least, &most)) = self.words.iter().min().zip(self.words.iter().max()) else { return self };
        if most.abs_diff(least) / BITS_FOR_A_KEY > self.words.len() as u64 {
            return self;
        }
        let mut bits = vec![0; most.abs_diff(least) as usize / 64 + 1];
        self.words.iter().map(|word| word.abs_diff(least)).for_each(|bit| bits[bit as usize / 64] |= 1 << (bit % 64));
        KeySet { bitmap: Some((least, bits)), ..KeySet::default() }
    }

    pub fn has(&self, column: &ArrayRef) -> Result<BooleanArray> {
        let rows = column.len();
        let found = match (Keys::of(column)?, &self.bitmap) {
            (Keys::Bytes(keys), _) => BooleanBuffer::collect_bool(rows, |row| self.bytes.contains(keys.value(row))),
            (Keys::Words(keys), None) => BooleanBuffer::collect_bool(rows, |row| self.words.contains(&keys.value(row))),
            (Keys::Words(keys), Some((least, bits))) => BooleanBuffer::collect_bool(rows, |row| {
                let bit = keys.value(row).wrapping_sub(*least) as u64;
                bits.get((bit / 64) as usize).is_some_and(|word| word >> (bit % 64) & 1 == 1)
            }),
        };
        Ok(BooleanArray::new(found, column.logical_nulls()))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn keys() -> impl Strategy<Value = Vec<Option<i64>>> {
        let near =
            |base: i64| prop::collection::vec(prop::option::of((0..40i64).prop_map(move |step| base + step)), 0..60);
        let ends = prop::sample::select(vec![None, Some(i64::MIN), Some(-1), Some(0), Some(i64::MAX)]);
        prop_oneof![near(-20), near(i64::MIN), near(i64::MAX - 39), prop::collection::vec(ends, 0..6)]
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn counts_and_lookups_are_those_of_a_plain_set(
            first in keys(),
            second in keys(),
            to in prop::sample::select(vec![DataType::Int64, DataType::Utf8, DataType::Decimal128(30, 2)]),
        ) {
            let columns = [&first, &second].map(|keys| cast(&Int64Array::from(keys.clone()), &to).unwrap());
            let gather = |column| {
                let mut share = Gathered::default();
                share.add(column).map(|()| share).unwrap()
            };
            let repeats = Repeats::among(columns.iter().map(gather).collect(), 0).unwrap();
            let all: Vec<_> = first.iter().chain(&second).flatten().collect();
            let distinct = BTreeSet::from_iter(&all);
            let repeated = distinct.iter().filter(|key| all.iter().filter(|other| other == *key).count() > 1).count();
            prop_assert_eq!((repeats.distinct, repeats.repeated), (distinct.len() as u64, repeated as u64));

            let mut set = KeySet::default();
            set.add(&columns[0]).unwrap();
            let expected: BooleanArray = second.iter().map(|key| key.map(|_| first.contains(key))).collect();
            prop_assert_eq!(set.finished().has(&columns[1]).unwrap(), expected);
        }
    }
}
