//! What each failure means for a task. Only the text tells: Hive gives SQLSTATE 08S01, a lost connection, to any statement
//! that fails while it runs, and Spark's error code is always 0.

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
const MAX_LINES: usize = 8;

pub fn translate(said: &str) -> Error {
    let is_trace = |line: &&str| line.trim_start().starts_with("at ") || line.trim_start().starts_with("... ");
    let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty() && !is_trace(line)).take(MAX_LINES).collect();
    let message = lines.join("\n");
    let message = mask_personal(message.trim_start_matches("org.apache.hive.service.cli.HiveSQLException: "));
    // The statement that Spark quotes could hold any of these words.
    let cause = said.split("== SQL").next().unwrap_or_default();
    let mentions = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    let error = if mentions(&PASSING) || mentions(&[FORGOTTEN]) { Error::unavailable(message) } else { Error::refused(message) };
    Error { in_doubt: mentions(&LATE_STEPS) || mentions(&[FORGOTTEN]), ..error }
}

#[cfg(test)]
mod tests {
    use super::translate;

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
