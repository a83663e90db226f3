//! Which of a script's statements may run again, and which a new try leaves out.

use std::collections::{BTreeMap, BTreeSet};

use super::Repeat;
use crate::hiveql::{Cleared, Effect, Outline};

pub fn repeats(outlines: &[Outline], replaces_appends: bool) -> Vec<Repeat> {
    // Tables with what they held before the script, that have gone into a write.
    let mut consumed = BTreeSet::<&String>::new();
    // Closing old rows, and then adding new ones, is a zipper too.
    let mut updated = BTreeSet::<&String>::new();
    let mut cleared = BTreeMap::<&String, (usize, Cleared)>::new();
    let mut repeats = Vec::new();
    for (index, outline @ Outline { effect, reads, writes, clears, .. }) in outlines.iter().enumerate() {
        if *effect > Effect::Define {
            consumed.extend(reads.iter().filter(|table| !cleared.contains_key(table)));
        }
        if outline.updates {
            updated.extend(writes.iter().filter(|table| !cleared.contains_key(table)));
        } else if *effect == Effect::Append {
            consumed.extend(writes.iter().filter(|table| updated.contains(table) && !cleared.contains_key(table)));
        }
        // Clearing the date undoes rows that were added to it, and nothing else.
        let least = if outline.adds_to_the_date { Cleared::TheDate } else { Cleared::Everything };
        let clearer = |table| cleared.get(table).filter(|(_, how)| *how >= least).map(|(at, _)| *at);
        let clearers: Option<Vec<usize>> = writes.iter().map(clearer).collect();
        // Statistics and the dropping of old partitions do not; a rename does.
        let changes_rows = outline.moves_rows || *clears > Cleared::Nothing || writes.len() > 1;
        repeats.push(match (effect, clearers.into_iter().flatten().min()) {
            _ if *effect < Effect::Define => Repeat::Always,
            (Effect::Define, _) => Repeat::Harmless,
            _ if changes_rows && writes.iter().any(|table| consumed.contains(table)) => Repeat::Compounds,
            (Effect::Append, Some(clearer)) => Repeat::After(clearer),
            (Effect::Append, None) if !replaces_appends => Repeat::Doubles,
            _ => Repeat::Harmless,
        });
        for table in writes {
            if *clears > Cleared::Nothing {
                cleared.insert(table, (index, *clears));
            } else if outline.adopts_files && *effect == Effect::Define {
                cleared.remove(table);
            }
        }
    }
    repeats
}

/// A statement that would read a temporary table made anew from a table that has changed since, and that table.
pub fn misled<'a>(outlines: &[&'a Outline], skipped: &BTreeSet<usize>) -> Option<(usize, &'a String)> {
    let (mut copied, mut changed) = (BTreeSet::new(), BTreeSet::new());
    for (index, outline) in outlines.iter().enumerate() {
        if outline.effect == Effect::Session {
            copied.extend(&outline.reads);
        } else if skipped.contains(&index) {
            changed.extend(outline.writes.iter().filter(|table| copied.contains(table)));
        } else if let Some(table) = outline.reads_indirectly.iter().find(|table| changed.contains(table)) {
            return Some((index, table));
        }
    }
    None
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Earlier {
    /// It has changed nothing.
    NotRun,
    /// It may have changed something, and may be repeated as its `Repeat` says.
    Started,
    /// Its result stands, so that a resumed script need not repeat it.
    Done,
    /// It is done, and must not be repeated.
    Final,
}

/// The indexes to leave out. With `resumes`, also of all that is done before the first that is not.
pub fn skipped(statements: &[(&Outline, Repeat, Earlier)], resumes: bool) -> BTreeSet<usize> {
    let lasting = || statements.iter().enumerate().filter(|(_, (_, repeat, _))| *repeat != Repeat::Always);
    let compounded =
        statements.iter().rposition(|(_, repeat, earlier)| *repeat == Repeat::Compounds && *earlier == Earlier::Final);
    let is_pending = |(index, (_, _, earlier)): &(usize, &(_, _, Earlier))| {
        Some(*index) > compounded && matches!(earlier, Earlier::NotRun | Earlier::Started)
    };
    let start = match resumes || compounded.is_some() {
        true => lasting().find(is_pending).map_or(statements.len(), |(index, _)| index),
        false => 0,
    };
    // A DELETE that ran again would take the rows of the INSERT that did not. One that is run again needs its DELETE.
    let (mut frozen, mut refilled, mut skipped) = (BTreeSet::new(), BTreeMap::new(), BTreeSet::new());
    // A procedure may write, or undo, anything.
    let mut precedes_a_procedure = false;
    let last_final = statements.iter().rposition(|(.., earlier)| *earlier == Earlier::Final);
    for (index, (outline, repeat, earlier)) in lasting().rev() {
        let is_needed = outline.writes.iter().any(|table| refilled.get(table).is_some_and(|clearer| *clearer <= index));
        if *earlier == Earlier::Final {
            frozen.extend(&outline.writes);
            precedes_a_procedure |= outline.is_opaque;
        }
        if *earlier == Earlier::Final
            || precedes_a_procedure
            || outline.is_opaque && Some(index) < last_final
            || outline.writes.iter().any(|table| frozen.contains(table))
            || index < start && !is_needed
        {
            skipped.insert(index);
        } else if let Repeat::After(clearer) = repeat
            && *earlier != Earlier::NotRun
        {
            refilled.extend(outline.writes.iter().map(|table| (table, *clearer)));
        }
    }
    skipped
}

#[cfg(test)]
mod tests {
    use super::Earlier::*;
    use super::Repeat::*;
    use super::*;
    use crate::connect::dialects::postgres::LEXICON;
    use crate::hiveql::Outliner;

    fn outlines(script: &str) -> Vec<Outline> {
        let mut outliner = Outliner::new(LEXICON, "d", vec!["today".into()]);
        script.split(';').map(|sql| outliner.outline(sql)).collect()
    }

    fn left_out(script: &str, earlier: &[Earlier], resumes: bool) -> Vec<usize> {
        let outlines = outlines(script);
        let known = outlines.iter().zip(repeats(&outlines, false)).zip(earlier);
        Vec::from_iter(skipped(
            &known.map(|((outline, repeat), earlier)| (outline, repeat, *earlier)).collect::<Vec<_>>(),
            resumes,
        ))
    }

    #[test]
    fn a_zipper_is_told_from_a_scratch_table() {
        let cases: [(&str, &[Repeat]); 11] = [
            ("UPDATE t SET closed = 'today' FROM s; INSERT INTO t SELECT * FROM s", &[Doubles, Compounds]),
            ("INSERT INTO log VALUES (1); UPDATE log SET ended = now()", &[Doubles, Doubles]),
            (
                "INSERT OVERWRITE TABLE b SELECT * FROM a; ANALYZE TABLE a; ALTER TABLE a DROP PARTITION (dt < 'today')",
                &[Harmless; 3],
            ),
            ("DELETE FROM t WHERE opened = 'today'; UPDATE t SET n = n + 1", &[Harmless, Doubles]),
            (
                "INSERT OVERWRITE TABLE t PARTITION (dt = 'today') SELECT 1; INSERT INTO t PARTITION (dt = '9999') SELECT 1",
                &[Harmless, Doubles],
            ),
            ("DROP TABLE t; CREATE EXTERNAL TABLE t (n INT); INSERT INTO t SELECT 1", &[Harmless, Harmless, Doubles]),
            (
                "TRUNCATE tmp; INSERT INTO tmp SELECT * FROM s; INSERT OVERWRITE TABLE t SELECT * FROM tmp; DROP TABLE tmp",
                &[Harmless, After(0), Harmless, Harmless],
            ),
            ("CREATE TABLE tmp AS SELECT * FROM t; INSERT OVERWRITE TABLE t SELECT * FROM tmp", &[Harmless, Compounds]),
            ("CREATE TEMP TABLE v AS SELECT * FROM t; INSERT OVERWRITE TABLE t SELECT * FROM v", &[Always, Compounds]),
            ("SELECT count(*) FROM t; INSERT INTO t SELECT * FROM s", &[Always, Doubles]),
            (
                "DELETE FROM t WHERE dt = 'today'; INSERT INTO t SELECT * FROM t WHERE dt = 'before'",
                &[Harmless, After(0)],
            ),
        ];
        for (script, expected) in cases {
            assert_eq!(repeats(&outlines(script), false), expected, "{script}");
        }
    }

    #[test]
    fn a_delete_and_the_insert_after_it_run_together_or_not_at_all() {
        let script = "DELETE FROM t WHERE odd; TRUNCATE u; INSERT INTO t SELECT 1; INSERT INTO u SELECT 1";
        assert_eq!(left_out(script, &[Done, Done, Final, Done], false), [0, 2]);
        assert_eq!(left_out(script, &[Done, Done, Final, NotRun], true), [0, 1, 2]);
        assert_eq!(left_out(script, &[Done, Done, Final, Started], true), [0, 2]);
        let script = "SET a = 1; TRUNCATE u; INSERT INTO u SELECT 1; INSERT INTO u SELECT 2";
        assert_eq!(left_out(script, &[NotRun, Done, Done, Started], true), [0; 0]);
    }

    #[test]
    fn nothing_before_a_procedure_that_has_run_is_repeated() {
        assert_eq!(left_out("TRUNCATE t; CALL fill(); TRUNCATE u", &[Done, Final, NotRun], false), [0, 1]);
    }

    #[test]
    fn a_temporary_copy_cannot_be_made_again_once_its_table_has_changed() {
        let outlines = outlines(
            "CREATE TEMP TABLE c AS SELECT * FROM t; UPDATE t SET a = 1 FROM c; INSERT INTO t SELECT * FROM c",
        );
        let found = |skipped: &[usize]| {
            misled(&Vec::from_iter(&outlines), &skipped.iter().copied().collect()).map(|found| found.0)
        };
        assert_eq!([found(&[]), found(&[1]), found(&[1, 2])], [None, Some(2), None]);
    }

    #[test]
    fn a_zipper_starts_over_until_its_own_table_is_written() {
        let script = "CREATE TABLE tmp AS SELECT * FROM t; INSERT OVERWRITE TABLE t SELECT * FROM tmp; DROP TABLE tmp";
        assert_eq!(left_out(script, &[Done, NotRun, NotRun], false), [0; 0]);
        assert_eq!(left_out(script, &[NotRun, Final, NotRun], false), [0, 1]);
    }
}
