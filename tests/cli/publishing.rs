//! A partition is replaced whole or not at all, whenever the writer dies.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::json;

use crate::support::{Sandbox, file_reader, file_writer, job};

const PARTITION: &str = "lake/t/dt=2024-01-15";
const LOAD: &str = "ingest-layer job.json --date 2024-01-15";
/// Each step of publishing, and whether the new version shows after it.
const STEPS: [(&str, bool); 6] = [
    ("locked", false),
    ("file-written", false),
    ("staged", false),
    ("intended", false),
    ("swapped", true),
    ("cleaned", true),
];

/// Three files for three lanes, slowed so that each lane gets one. Returns their lines.
fn source(sandbox: &Sandbox, version: &str) -> Vec<String> {
    for part in 0..3 {
        sandbox.write(
            &format!("in/{part}"),
            (0..50_000).map(|row| format!("{version}{part}-{row}\n")).collect::<String>(),
        );
    }
    sandbox.lines_in("in")
}

fn project(write_mode: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sql("CREATE TABLE t (v STRING) PARTITIONED BY (dt STRING)");
    job(file_reader("in"), file_writer("lake/t/dt=${dt}", "v string"))
        .setting(json!({ "speed": { "channel": 3, "record": 500_000 } }))
        .writing(json!({ "writeMode": write_mode }))
        .save(&sandbox);
    sandbox
}

fn debris(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    sandbox.files("lake/t/.dwtasks/publish").into_iter().filter(|file| !file.ends_with("lock")).collect()
}

#[test]
fn a_kill_after_each_step_of_a_load_leaves_one_whole_version() {
    for (step, is_new) in STEPS {
        let sandbox = project("truncate");
        let old = source(&sandbox, "old");
        sandbox.ok(LOAD);
        let new = source(&sandbox, "new");
        sandbox.run(&format!("DWTASKS_FAULT=kill:{step} {LOAD}")).exits(-9);
        assert!(sandbox.files(PARTITION).len() > 1);
        assert!(sandbox.lines_in(PARTITION) == if is_new { new.clone() } else { old }, "after {step}");
        let seen = sandbox.sql("SELECT substr(v, 1, 3), count(*) FROM t GROUP BY substr(v, 1, 3)");
        assert_eq!(seen, [if is_new { "new|150000" } else { "old|150000" }], "after {step}");
        sandbox.ok(LOAD);
        assert!(sandbox.lines_in(PARTITION) == new, "after {step} and a rerun");
        assert_eq!(debris(&sandbox), [""; 0].map(std::path::PathBuf::from));
    }
}

#[test]
fn a_kill_after_each_step_of_an_overwrite_leaves_one_whole_version() {
    for (step, is_new) in STEPS {
        let sandbox = project("truncate");
        sandbox.write(&format!("{PARTITION}/000000_0"), "a\n");
        sandbox.write(&format!("{PARTITION}/000001_0"), "b\n");
        sandbox.write("upper.sql", "INSERT OVERWRITE TABLE t PARTITION (dt = '${dt}') SELECT upper(v) FROM t");
        sandbox.run(&format!("DWTASKS_FAULT=kill:{step} dwtasks sql -f upper.sql --date 2024-01-15")).exits(-9);
        assert_eq!(sandbox.lines_in(PARTITION), if is_new { ["A", "B"] } else { ["a", "b"] }, "after {step}");
        sandbox.ingest("upper.sql").exits(0);
        assert_eq!((sandbox.lines_in(PARTITION), debris(&sandbox).len()), (vec!["A".into(), "B".into()], 0));
    }
}

#[test]
fn a_killed_first_load_leaves_no_partition() {
    let sandbox = project("truncate");
    sandbox.write("in/0", "a\n");
    sandbox.run(&format!("DWTASKS_FAULT=kill:intended {LOAD}")).exits(-9);
    assert_eq!(sandbox.sql("SHOW PARTITIONS t"), [""; 0]);
}

#[test]
fn a_job_replaces_only_its_own_files_and_keeps_one_that_arrives_meanwhile() {
    let sandbox = project("truncate");
    sandbox.write("in/0", "ours\n");
    sandbox.write(&format!("{PARTITION}/data__by_datax"), "stale\n");
    sandbox.write(&format!("{PARTITION}/data2__other_job"), "theirs\n");
    let paused = sandbox.pause_at("swapped", LOAD);
    // As if another program had opened the folder just before the swap.
    let old_version = debris(&sandbox).into_iter().find(|file| file.ends_with("data__by_datax")).unwrap();
    std::fs::write(old_version.with_file_name("late"), "late\n").unwrap();
    drop(paused);
    sandbox.ok(LOAD);
    assert_eq!(sandbox.lines_in(PARTITION), ["late", "ours", "theirs"]);
}

#[test]
fn a_retry_replaces_what_it_appended_and_a_new_run_adds() {
    let sandbox = project("append");
    sandbox.write("in/0", "a\n");
    sandbox.write(
        "add.sql",
        "INSERT INTO t PARTITION (dt = '${dt}') VALUES ('b');INSERT INTO t PARTITION (dt = '${dt}') VALUES ('b')",
    );
    let airflow = "AIRFLOW_CTX_DAG_ID=d AIRFLOW_CTX_TASK_ID=t AIRFLOW_CTX_DAG_RUN_ID";
    for (run, copies) in [("first", 1), ("first", 1), ("second", 2)] {
        sandbox.ok(&format!("{airflow}={run} ingest-layer job.json add.sql --date 2024-01-15 --rerun add"));
        assert_eq!(sandbox.lines_in(PARTITION), [vec!["a"; copies], vec!["b"; 2 * copies]].concat());
    }
}

#[test]
fn non_conflict_refuses_another_runs_files_and_not_its_own() {
    let sandbox = project("nonConflict");
    sandbox.write("in/0", "a\n");
    sandbox.ingest("job.json --run-key one").exits(0);
    sandbox.ingest("job.json --run-key one").exits(0);
    sandbox.ingest("job.json --run-key two").exits(4).says("nonConflict");
    assert_eq!(sandbox.lines_in(PARTITION), ["a"]);
}

#[test]
fn our_readers_see_one_version_while_writers_replace_it() {
    let sandbox = project("truncate");
    source(&sandbox, "old");
    sandbox.ok(LOAD);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for version in ["one", "two", "six", "ten"] {
                source(&sandbox, version);
                sandbox.ok(LOAD);
            }
        });
        while !writer.is_finished() {
            assert_eq!(sandbox.sql("SELECT count(DISTINCT substr(v, 1, 3)), count(*) FROM t"), ["1|150000"]);
        }
    });
}

#[test]
fn what_we_create_takes_its_folders_mode() {
    let sandbox = Sandbox::new();
    std::fs::set_permissions(sandbox.path(""), std::fs::Permissions::from_mode(0o770)).unwrap();
    sandbox
        .sql("CREATE TABLE t (v STRING) PARTITIONED BY (dt STRING); INSERT INTO t PARTITION (dt = 'x') VALUES ('a')");
    let files = [sandbox.files("lake"), sandbox.files("var")].concat();
    assert!(files.len() >= 4);
    for file in files {
        let modes = [&file, file.parent().unwrap()].map(|path| path.metadata().unwrap().mode() & 0o777);
        assert_eq!(modes, [0o660, 0o770], "{}", file.display());
    }
}
