//! The order that scripts' reads and writes imply.

use std::collections::{BTreeMap, BTreeSet};

use crate::hiveql::{Effect, Outline};

/// What a whole script touches.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// Databases too.
    reads: BTreeSet<String>,
    writes: BTreeSet<String>,
    defines: BTreeSet<String>,
    is_opaque: bool,
}

impl Footprint {
    pub fn of<'a>(statements: impl IntoIterator<Item = &'a Outline>) -> Self {
        let mut all = Footprint::default();
        for Outline { effect, reads, writes, is_opaque, .. } in statements {
            let databases = reads.iter().chain(writes).filter_map(|name| Some(name.split_once('.')?.0.to_owned()));
            all.reads.extend(databases.chain(reads.iter().cloned()));
            if *effect == Effect::Define { &mut all.defines } else { &mut all.writes }.extend(writes.iter().cloned());
            all.is_opaque |= is_opaque;
        }
        all
    }
}

pub struct Order {
    /// Indexes of the scripts, each after all that it waits for, and otherwise as listed.
    pub sequence: Vec<usize>,
    /// For each script, those that it waits for.
    pub after: Vec<BTreeSet<usize>>,
    /// A script, and a table of which it gets the earlier rows, since the writer has to come after it.
    pub circles: Vec<(usize, String)>,
}

impl Order {
    /// A table with one writer is written before it is read. Scripts that share a table with several keep their listed
    /// order, since it may be one that each fills for its own use. So do those on both sides of an opaque script.
    pub fn of(scripts: &[Footprint]) -> Order {
        let mut order =
            Order { sequence: Vec::new(), after: vec![BTreeSet::new(); scripts.len()], circles: Vec::new() };
        let mut users = BTreeMap::<&str, Vec<(usize, bool)>>::new();
        for (index, script) in scripts.iter().enumerate() {
            for table in script.reads.union(&script.writes) {
                users.entry(table).or_default().push((index, script.writes.contains(table)));
            }
        }
        order.keep_listed(scripts.iter().map(|script| script.is_opaque).enumerate());
        let mut reversed = Vec::new();
        for (table, users) in &users {
            match users.iter().filter(|(_, writes)| *writes).collect::<Vec<_>>()[..] {
                [&(writer, _)] => {
                    order.keep_listed(users.iter().copied().filter(|(user, _)| *user >= writer));
                    reversed.extend(
                        users.iter().filter(|(user, _)| *user < writer).map(|(reader, _)| (writer, *reader, table)),
                    );
                }
                _ => order.keep_listed(users.iter().copied()),
            }
        }
        for (writer, reader, table) in reversed {
            if !order.add_unless_circular(writer, reader) {
                order.circles.push((reader, table.to_string()));
            }
        }
        // Last, since a missing table is an error, and stale rows are not.
        let mut defined = BTreeSet::new();
        for (definer, script) in scripts.iter().enumerate() {
            for name in script.defines.iter().filter(|name| defined.insert(*name)) {
                for (user, _) in users
                    .get(name.as_str())
                    .into_iter()
                    .flatten()
                    .filter(|(user, _)| !scripts[*user].defines.contains(name))
                {
                    order.add_unless_circular(definer, *user);
                }
            }
        }
        order.sort();
        order
    }

    /// Each writer waits for all users before it, and each user for the last writer before it.
    fn keep_listed(&mut self, users: impl Iterator<Item = (usize, bool)>) {
        let (mut last_writer, mut readers) = (None, Vec::new());
        for (user, writes) in users {
            self.after[user].extend(last_writer);
            if writes {
                self.after[user].extend(readers.drain(..));
                last_writer = Some(user);
            } else {
                readers.push(user);
            }
        }
    }

    fn add_unless_circular(&mut self, first: usize, then: usize) -> bool {
        let (mut seen, mut pending) = (BTreeSet::from([first]), vec![first]);
        while let Some(script) = pending.pop() {
            pending.extend(self.after[script].iter().filter(|earlier| seen.insert(**earlier)));
        }
        let is_free = !seen.contains(&then);
        self.after[then].extend(is_free.then_some(first));
        is_free
    }

    fn sort(&mut self) {
        let mut is_placed = vec![false; self.after.len()];
        let mut pending: Vec<usize> = (0..self.after.len()).rev().collect();
        while let Some(&script) = pending.last() {
            let before = pending.len();
            pending.extend(self.after[script].iter().rev().filter(|earlier| !is_placed[**earlier]));
            if pending.len() == before {
                pending.pop();
                self.sequence.extend((!std::mem::replace(&mut is_placed[script], true)).then_some(script));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::connect::dialects::hive::LEXICON;
    use crate::hiveql::Outliner;

    fn order(scripts: &[impl AsRef<str>]) -> Order {
        let footprint = |script: &str| {
            let mut outliner = Outliner::new(LEXICON, "d", Vec::new());
            Footprint::of(&script.split(';').map(|sql| outliner.outline(sql)).collect::<Vec<_>>())
        };
        Order::of(&scripts.iter().map(|script| footprint(script.as_ref())).collect::<Vec<_>>())
    }

    #[test]
    fn a_shared_scratch_table_a_circle_and_a_procedure_keep_the_listed_order() {
        let (fill, take) = ("INSERT OVERWRITE TABLE tmp SELECT 1", "SELECT * FROM tmp");
        assert_eq!(order(&[take, fill]).sequence, [1, 0]);
        assert_eq!(
            order(&[fill, take, fill, take]).after,
            [vec![], vec![0], vec![0, 1], vec![2]].map(BTreeSet::from_iter)
        );
        assert_eq!(order(&[take, "CALL p()", fill]).sequence, [0, 1, 2]);
        let circle = order(&["INSERT INTO a SELECT * FROM b", "INSERT INTO b SELECT * FROM a"]);
        assert_eq!((circle.sequence, circle.circles), (vec![0, 1], vec![(0, "d.b".into())]));
    }

    #[test]
    fn definitions_come_first_but_never_before_the_rows_that_their_script_reads() {
        assert_eq!(
            order(&["INSERT INTO a SELECT 1", "CREATE TABLE a (x INT)", "CREATE DATABASE d"]).sequence,
            [2, 1, 0]
        );
        assert_eq!(order(&["CREATE DATABASE d; SELECT * FROM a", "INSERT INTO a SELECT 1"]).sequence, [1, 0]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn however_a_pipeline_is_listed_each_table_is_written_before_it_is_read(
            (listed, sources) in (Just(Vec::from_iter(0..9usize)).prop_shuffle(), prop::collection::vec(any::<[prop::sample::Index; 2]>(), 9))
        ) {
            let reads = |table: usize| sources[table].map(|source| source.index(table + 1));
            let script = |&table: &usize| format!("INSERT INTO t{table} SELECT 1 FROM t{} JOIN t{}", reads(table)[0], reads(table)[1]);
            let order = order(&listed.iter().map(script).collect::<Vec<_>>());
            let written: Vec<usize> = order.sequence.iter().map(|&index| listed[index]).collect();
            prop_assert_eq!(written.len(), 9);
            for (at, &table) in written.iter().enumerate() {
                prop_assert!(reads(table).iter().all(|source| written[..=at].contains(source)));
                let awaited: BTreeSet<usize> = order.after[order.sequence[at]].iter().map(|&index| listed[index]).collect();
                prop_assert_eq!(awaited, reads(table).into_iter().filter(|&source| source != table).collect());
            }
        }
    }
}
