//! What a statement reads and writes, from its words alone, so that it holds for SQL that only a server can parse.
//! In doubt it errs towards a statement that keeps its place and is never repeated.

use std::collections::BTreeSet;

use super::clearing::{Cleared, Dates};
use super::words::{Token, Words};
use crate::connect::Lexicon;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It only gives rows.
    #[default]
    Query,
    /// It lasts as long as the session: a setting, a jar, a temporary table.
    Session,
    Begin,
    Commit,
    Rollback,
    /// It creates something empty.
    Define,
    /// Doing it twice leaves what doing it once does, or is an error.
    Replace,
    /// Doing it twice may double it.
    Append,
}

/// A table is `database.table`, and a database is its bare name.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub effect: Effect,
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
    /// Those of `reads` that it reads by way of a temporary table.
    pub reads_indirectly: BTreeSet<String>,
    pub clears: Cleared,
    /// Whether it only adds rows, and names no partition but the date's.
    pub adds_to_the_date: bool,
    /// Whether it changes rows where they are, as UPDATE and MERGE do.
    pub updates: bool,
    /// Whether it creates an external table, which takes up any files that a DROP has left.
    pub adopts_files: bool,
    /// Whether it may read and write anything, as a procedure does.
    pub is_opaque: bool,
    /// Whether its count of rows belongs in a report.
    pub moves_rows: bool,
}

#[rustfmt::skip]
const OF_THE_SESSION: [&str; 18] = [
    "set", "reset", "use", "add", "list", "reload", "refresh", "uncache", "clear", "declare", "prepare", "savepoint",
    "alter session", "delete jar", "delete file", "delete archive", "drop temporary", "select set_config",
];
#[rustfmt::skip]
const KINDS_OF_TABLE: [&str; 12] = [
    "or replace", "global", "local", "external", "transactional", "managed", "unlogged", "transient", "secure",
    "materialized", "foreign", "dynamic",
];
const QUERIES: [&str; 8] = ["show", "describe", "desc", "explain", "dfs - ls", "dfs - du", "dfs - count", "dfs - cat"];
const UPKEEP: [&str; 6] =
    ["alter table", "alter view", "msck repair table", "msck table", "analyze table", "refresh materialized view"];
const HARMLESS_TWICE: [&str; 8] = ["create", "drop", "alter", "grant", "revoke", "comment", "vacuum", "analyze"];

/// Follows a script, in which USE and temporary tables decide what later names mean.
pub struct Outliner {
    lexicon: Lexicon,
    database: String,
    dates: Dates,
    /// Each with the tables that its rows come from.
    temporary: Vec<(String, BTreeSet<String>)>,
}

impl Outliner {
    pub fn new(lexicon: Lexicon, database: &str, dates: Vec<String>) -> Self {
        Outliner { lexicon, database: database.to_lowercase(), dates: Dates(dates), temporary: Vec::new() }
    }

    pub fn outline(&mut self, sql: &str) -> Outline {
        let mut words = Words::new(sql, &self.lexicon, &self.database);
        let mut outline = Outline { reads: words.tables_read(), ..Outline::default() };
        let is_temporary = self.classify(&mut words, &mut outline);
        for (name, sources) in &self.temporary {
            if outline.reads.remove(name) {
                outline.reads_indirectly.extend(sources.iter().cloned());
            }
        }
        outline.reads.extend(outline.reads_indirectly.iter().cloned());
        if is_temporary {
            self.temporary.extend(outline.writes.iter().map(|name| (name.clone(), BTreeSet::new())));
        }
        let had_targets = !outline.writes.is_empty();
        for (name, sources) in &mut self.temporary {
            if outline.writes.remove(name) {
                sources.extend(outline.reads.iter().cloned());
            }
        }
        if had_targets && outline.writes.is_empty() {
            (outline.effect, outline.moves_rows) = (Effect::Session, false);
        }
        outline
    }

    /// Whether it creates a temporary table.
    fn classify(&mut self, words: &mut Words, outline: &mut Outline) -> bool {
        words.take_any(&["explain analyze"]);
        let is_elsewhere = words.starts_with(&["use warehouse", "use role", "use secondary", "use catalog"]);
        outline.effect = if !is_elsewhere && words.take_any(&["use schema", "use database", "use", "set search_path"]) {
            words.take_any(&["to", "="]);
            self.database = words.last_part().unwrap_or_else(|| self.database.clone());
            outline.reads.insert(self.database.clone());
            // A later name could be in any of several schemas.
            outline.is_opaque = !words.is_at_end();
            Effect::Session
        } else if words.take_any(&["truncate table", "truncate", "drop table", "drop view", "drop materialized view"]) {
            words.take_any(&["if exists"]);
            outline.writes = words.names();
            outline.clears = self.dates.partition(words.rest());
            Effect::Replace
        } else if words.take_any(&UPKEEP) {
            words.take_any(&["if exists", "concurrently"]);
            outline.writes.extend(words.name());
            // Hive leaves the files of an external table's partition.
            if !self.lexicon.has_commands && words.take_any(&["drop", "truncate"]) && words.starts_with(&["partition"])
            {
                outline.clears = self.dates.partition(words.rest());
            }
            let other = words.skip_past(&["rename to", "swap with", "with table"]).then(|| words.name());
            outline.writes.extend(other.flatten());
            Effect::Replace
        } else if words.take_any(&["cache table", "cache lazy table"]) {
            outline.writes.extend(words.name().filter(|_| words.has("select")));
            outline.effect = Effect::Session;
            return true;
        } else if words.take_any(&OF_THE_SESSION) || words.has("into @") {
            Effect::Session
        } else if words.take_any(&["begin", "start transaction"]) {
            Effect::Begin
        } else if words.take_any(&["commit", "end"]) {
            Effect::Commit
        } else if words.take_any(&["rollback"]) {
            if words.take_any(&["to"]) { Effect::Session } else { Effect::Rollback }
        } else if words.take_any(&QUERIES) {
            Effect::Query
        } else if words.take_any(&["create"]) {
            return define(words, outline);
        } else if words.take_any(&["copy into", "copy"])
            && let Some(table) = words.name().filter(|_| words.has("from"))
        {
            (outline.writes, outline.moves_rows, outline.adds_to_the_date) = ([table].into(), true, true);
            Effect::Append
        } else if words.take_any(&["load data"]) && words.skip_past(&["into table"]) {
            outline.writes.extend(words.name());
            (outline.moves_rows, outline.adds_to_the_date) =
                (true, self.dates.partition(words.rest()) > Cleared::Nothing);
            if words.has("overwrite into") { Effect::Replace } else { Effect::Append }
        } else if words
            .starts_with(&["select", "with", "from", "values", "(", "insert", "replace", "update", "delete", "merge"])
        {
            outline.effect = self.find_writes(words, outline);
            return words.has("into temp") || words.has("into temporary");
        } else {
            outline.is_opaque = true;
            if words.is_led_by(&HARMLESS_TWICE) { Effect::Replace } else { Effect::Append }
        };
        false
    }

    /// A statement may write several tables: in Hive's multi-insert, and in PostgreSQL's WITH.
    fn find_writes(&self, words: &mut Words, outline: &mut Outline) -> Effect {
        let (mut effect, mut clears, mut only_adds) =
            (Effect::Query, Cleared::Everything, !words.has("do update") && !words.has("key update"));
        let selects = words.has("select");
        while !words.is_at_end() {
            let may_start = matches!(words.previous(), None | Some(Token::Symbol("(" | ")")));
            let verb = if words.take_any(&["insert overwrite local directory", "insert overwrite directory"]) {
                effect = effect.max(Effect::Replace);
                continue;
            } else if words.take_any(&["insert overwrite table", "insert overwrite into", "insert overwrite"]) {
                Verb::Overwrite
            } else if words.take_any(&["insert into table", "insert into", "insert ignore into", "replace into"]) {
                Verb::Insert
            } else if may_start && words.take_any(&["delete from"]) {
                Verb::Delete
            } else if words.take_any(&["merge into"]) || may_start && words.take_any(&["update"]) {
                Verb::Change
            } else if effect == Effect::Query && selects && words.take_any(&["into temp", "into temporary", "into"]) {
                words.take_any(&["table"]);
                Verb::Overwrite
            } else {
                words.advance();
                continue;
            };
            let target = words.name();
            outline.is_opaque |= target.is_none();
            outline.writes.extend(target);
            let partition = self.dates.partition(words.rest());
            clears = clears.min(match (verb, words.rest().iter().position(|token| token.is("where"))) {
                (Verb::Overwrite, _) | (Verb::Delete, None) => partition,
                (Verb::Delete, Some(at)) => self.dates.cleared_by(&words.rest()[at + 1..]),
                _ => Cleared::Nothing,
            });
            outline.updates |= verb == Verb::Change;
            only_adds &= verb == Verb::Insert && partition > Cleared::Nothing;
            effect =
                effect.max(if matches!(verb, Verb::Insert | Verb::Change) { Effect::Append } else { Effect::Replace });
        }
        // `SELECT load_day(…)` is how PostgreSQL and Greenplum call a procedure.
        let calls = outline.reads.is_empty() && !self.lexicon.has_commands && words.has("(");
        if effect == Effect::Query
            && (calls || words.has("insert") || words.is_led_by(&["replace", "update", "delete", "merge"]))
        {
            outline.is_opaque = true;
            return Effect::Append;
        }
        if effect != Effect::Query {
            (outline.clears, outline.adds_to_the_date, outline.moves_rows) =
                (clears, only_adds, !words.is_led_by(&["delete"]));
        }
        effect
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Overwrite,
    Insert,
    Delete,
    Change,
}

/// What follows CREATE. Tells whether it is temporary.
fn define(words: &mut Words, outline: &mut Outline) -> bool {
    let mut is_temporary = false;
    loop {
        match words.take_any(&["temporary", "temp", "volatile"]) {
            true => is_temporary = true,
            false if words.take_any(&KINDS_OF_TABLE) => {}
            false => break,
        }
    }
    let (is_database, is_table) = (words.take_any(&["database", "schema"]), words.take_any(&["table", "view"]));
    let if_missing = words.take_any(&["if not exists"]);
    if is_database {
        outline.writes.extend(words.last_part());
    } else if is_table {
        outline.writes.extend(words.name());
        outline.reads.extend(words.take_any(&["like", "( like", "clone"]).then(|| words.name()).flatten());
    }
    let is_filled = is_table && (words.has("select") || words.has("or replace"));
    (outline.moves_rows, outline.adopts_files) =
        (is_filled && !words.has("view"), words.is_led_by(&["create external"]) || words.has("location"));
    // An empty CREATE TABLE cannot be run again, so it clears nothing for a second try.
    outline.clears = if is_filled && !if_missing { Cleared::Everything } else { Cleared::Nothing };
    outline.is_opaque = outline.writes.is_empty() && !is_temporary && !words.has("index");
    outline.effect = match () {
        _ if is_temporary && !is_table => Effect::Session,
        _ if is_filled => Effect::Replace,
        _ => Effect::Define,
    };
    is_temporary
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::connect::dialects::{hive, postgres};

    /// `effect writes < reads`, then `!` if it clears the table, `.` if the date, and `?` if it is opaque.
    fn outlines(lexicon: Lexicon, cases: &[(&str, &str)]) {
        let mut outliner = Outliner::new(lexicon, "d", vec!["2024-01-15".into()]);
        for (sql, expected) in cases {
            let Outline { effect, reads, writes, clears, is_opaque, .. } = outliner.outline(sql);
            let list = |names: BTreeSet<String>| Vec::from_iter(names).join(",");
            let marks = [(clears == Cleared::Everything, "!"), (clears == Cleared::TheDate, "."), (is_opaque, "?")]
                .map(|(holds, mark)| if holds { mark } else { "" })
                .concat();
            assert_eq!(format!("{effect:?} {} < {}{marks}", list(writes), list(reads)), *expected, "{sql}");
        }
    }

    #[test]
    fn hives_statements() {
        outlines(
            hive::LEXICON,
            &[
                (
                    "WITH c AS (SELECT * FROM `A`.B) INSERT OVERWRITE TABLE t PARTITION (dt) SELECT 'from x' FROM c, e x JOIN f ON g(a, b), h",
                    "Replace d.t < a.b,d.e,d.f,d.h",
                ),
                ("WITH t AS (SELECT * FROM t) INSERT OVERWRITE TABLE t SELECT * FROM t", "Replace d.t < d.t!"),
                (
                    "FROM s LATERAL VIEW explode(m) x AS k, v INSERT OVERWRITE TABLE a SELECT k, v INSERT INTO b SELECT 1",
                    "Append d.a,d.b < d.s",
                ),
                (
                    "SELECT extract(year FROM c), a IS DISTINCT FROM b FROM (SELECT 1 FROM i) x, (j JOIN k) ORDER BY a, b",
                    "Query  < d.i,d.j,d.k",
                ),
                ("INSERT OVERWRITE TABLE t PARTITION (dt='2024-01-15') SELECT 1", "Replace d.t < ."),
                (
                    "INSERT OVERWRITE TABLE t SELECT rank() OVER (PARTITION BY a) FROM s JOIN [shuffle] u",
                    "Replace d.t < d.s,d.u!",
                ),
                ("CACHE TABLE old AS SELECT * FROM t", "Session  < d.t"),
                ("INSERT INTO t SELECT * FROM old", "Append d.t < d.t"),
                ("INSERT OVERWRITE TABLE t PARTITION (dt='2024-01-15', hour=1) SELECT 1", "Replace d.t < "),
                ("USE ods", "Session  < ods"),
                ("LOAD DATA INPATH '/x' OVERWRITE INTO TABLE t PARTITION (dt='1')", "Replace ods.t < "),
                ("LOAD DATA INPATH '/x' INTO TABLE t", "Append ods.t < "),
                ("ALTER TABLE t DROP IF EXISTS PARTITION (dt='2024-01-15')", "Replace ods.t < "),
                ("ALTER TABLE t DROP PARTITION (dt<='2024-01-15')", "Replace ods.t < "),
                ("ALTER TABLE t RENAME TO u", "Replace ods.t,ods.u < "),
                ("CREATE TEMPORARY FUNCTION f AS 'F'", "Session  < "),
                ("CREATE OR REPLACE TEMPORARY VIEW v AS SELECT * FROM t", "Session  < ods.t!"),
                ("INSERT INTO u SELECT * FROM v", "Append ods.u < ods.t"),
                ("CREATE EXTERNAL TABLE IF NOT EXISTS x LIKE y", "Define ods.x < ods.y"),
                ("CREATE FUNCTION f AS 'F'", "Define  < ?"),
                ("EXPLAIN INSERT INTO u SELECT 1", "Query  < "),
                ("dfs -mv /a /b", "Append  < ?"),
            ],
        );
    }

    #[test]
    fn postgresqls_statements() {
        outlines(
            postgres::LEXICON,
            &[
                ("DELETE FROM t WHERE dt = '2024-01-15'", "Replace d.t < ."),
                ("DELETE FROM t WHERE dt = to_date('2024-01-15', 'YYYY-MM-DD')", "Replace d.t < ."),
                ("DELETE FROM t WHERE at::date BETWEEN DATE '2024-01-15' AND '2024-01-15'", "Replace d.t < ."),
                ("DELETE FROM t WHERE dt = '2024-01-15'::date - 30", "Replace d.t < "),
                ("DELETE FROM t WHERE dt <= '2024-01-15'", "Replace d.t < "),
                ("SELECT set_config('a', 'b', false)", "Session  < "),
                ("SELECT * INTO TEMP x FROM t", "Session  < d.t!"),
                ("COPY t FROM '/rows'", "Append d.t < "),
                ("DELETE FROM t WHERE at >= '2024-01-15' AND at < '2024-01-16'", "Replace d.t < ."),
                ("DELETE FROM t WHERE dt = '2024-01-15' AND is_test", "Replace d.t < "),
                ("DELETE FROM t USING u WHERE dt < '2024-01-15'", "Replace d.t < d.u"),
                ("WITH gone AS (DELETE FROM a RETURNING *) INSERT INTO b SELECT * FROM gone", "Append d.a,d.b < "),
                (
                    "INSERT INTO db.s.t SELECT * FROM ONLY u JOIN v USING (k) ON CONFLICT (k) DO UPDATE SET a = 1, b = 2",
                    "Append s.t < d.u,d.v",
                ),
                ("MERGE INTO t USING s ON true WHEN MATCHED THEN UPDATE SET a = 1", "Append d.t < d.s"),
                ("SELECT * FROM t FOR UPDATE", "Query  < d.t"),
                ("SELECT * INTO n FROM t", "Replace d.n < d.t!"),
                ("SELECT * FROM etl.load_day('2024-01-15')", "Append  < ?"),
                ("CALL p()", "Append  < ?"),
                ("TRUNCATE a, \"B\"", "Replace d.a,d.b < !"),
            ],
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn an_insert_into_is_never_taken_for_repeatable(
            parts in prop::collection::vec(prop::sample::select(vec!["select", "from", "a", "(", ")", ",", ".", "join", "with", "as", "'x'", "into", "partition", "=", "delete from"]), 0..24),
            cut: prop::sample::Index,
        ) {
            let (before, after) = parts.split_at(cut.index(parts.len() + 1));
            let sql = format!("with x {} select insert into t {}", before.join(" "), after.join(" "));
            prop_assert_eq!(Outliner::new(hive::LEXICON, "d", Vec::new()).outline(&sql).effect, Effect::Append);
        }
    }
}
