//! What each failure means for a task. Only the text tells: Hive gives SQLSTATE 08S01, a lost connection, to any statement
//! that fails while it runs, and Spark's error code is always 0.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::Error;
use crate::sensitive::mask_personal;

const PASSING: [&str; 12] = [
    "Error in acquiring locks",
    "Locks on the underlying objects cannot be acquired",
    "Could not connect to meta store",
    "Unable to instantiate org.apache.hadoop.hive.ql.metadata.SessionHiveMetaStoreClient",
    "The background threadpool cannot accept",
    "Connection limit per",
    "Too many connections",
    "SafeModeException",
    "StandbyException",
    "SparkContext was shut down",
    "stopped SparkContext",
    "Invalid SessionHandle",
];
/// The server has been restarted, or has given the statement up.
const FORGOTTEN: &str = "Invalid OperationHandle";
/// Hive's steps after which rows may be in the table, although the statement fails.
const LATE_STEPS: [&str; 3] = ["MoveTask", "StatsTask", "StatsNoJobTask"];

/// Both engines quote the value or the row that they stumbled on.
pub fn without_data(line: &str) -> String {
    static DATA: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(value |input string: |Text )['"].*['"]|(processing (?:row|writable|vector batch) ).*"#)
            .expect("a valid pattern")
    });
    // These hold a time, which looks like a card number, and are how a job is found.
    static IDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?:application|job|attempt|container|dag|task|vertex)_(?:e[0-9]+_)?[0-9_]+|_20[0-9]{12}_[0-9a-f-]{36}|$",
        )
        .expect("a valid pattern")
    });
    let (line, mut done) = (DATA.replace_all(line, "$1$2…"), 0);
    let masked =
        |id: regex::Match| mask_personal(&line[std::mem::replace(&mut done, id.end())..id.start()]) + id.as_str();
    IDS.find_iter(&line).map(masked).collect()
}

/// The first line and the root cause, out of a hundred lines of Java.
fn gist(said: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let wrappers = "HiveSQL|Analysis|Parse|Hive|Spark[A-Za-z]*|Runtime";
        Regex::new(&format!(r"Error running query: |(?:\[[A-Z0-9_.]+\] )?(?:[a-z0-9]+\.)+(?:{wrappers})Exception: ?"))
            .expect("a valid pattern")
    });
    let said = NOISE.replace_all(said, "");
    let first = said.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("the server gives no reason");
    let root = said
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("Caused by: "))
        .map(str::trim)
        .filter(|root| !first.contains(root));
    without_data(first) + &root.map(|root| format!(" (caused by: {})", without_data(root))).unwrap_or_default()
}

pub fn translate(said: &str) -> Error {
    let message = gist(said);
    // The statement that Spark quotes could hold any of these words.
    let cause = said.split("== SQL").next().unwrap_or_default();
    let mentions = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    let error = if mentions(&PASSING) || mentions(&[FORGOTTEN]) {
        Error::unavailable(message)
    } else {
        Error::refused(message)
    };
    Error { in_doubt: mentions(&LATE_STEPS) || mentions(&[FORGOTTEN]), ..error }
}

#[cfg(test)]
mod tests {
    use super::translate;

    #[test]
    fn a_message_keeps_its_causes_and_loses_its_data() {
        let said = "Error running query: [CAST] org.apache.spark.SparkNumberFormatException: [CAST] The value '张三' of the type STRING\n\
                    == SQL ==\n\tat a.B(B.java:1)\nCaused by: java.lang.RuntimeException: Error while processing row {\"name\":\"张三\"}";
        assert_eq!(
            translate(said).message,
            "[CAST] The value … of the type STRING (caused by: Error while processing row …)"
        );
    }

    #[test]
    fn a_log_keeps_its_jobs_ids() {
        let line = "application_1705248000000_0042 for 13800138000";
        assert_eq!(super::without_data(line), "application_1705248000000_0042 for 1***");
    }

    #[test]
    fn a_failed_job_is_no_lost_connection() {
        let failed = "Error while processing statement: FAILED: Execution Error, return code 2 from org.apache.hadoop.hive.ql.exec";
        let cases = [
            (format!("{failed}.mr.MapRedTask\n\tat org.apache.Operation.run(Operation.java:335)"), 4, false),
            (format!("{failed}.StatsTask"), 4, true),
            ("FAILED: Error in acquiring locks: Lock acquisition timed out".into(), 5, false),
            ("Invalid OperationHandle: OperationHandle [opType=EXECUTE_STATEMENT]".into(), 5, true),
            ("[PARSE_SYNTAX_ERROR]\n== SQL ==\nselec 'Too many connections'".into(), 4, false),
        ];
        for (said, code, in_doubt) in cases {
            let error = translate(&said);
            assert_eq!((error.kind.exit_code(), error.in_doubt), (code, in_doubt), "{said}");
            assert!(!error.message.contains(".java"));
        }
    }
}
