//! `dwtasks doctor`

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::Sandbox;

fn shop() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.ok("dwtasks init");
    sandbox.ok("dwtasks generate --orders 100");
    sandbox
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    assert!(sandbox.read(file).contains(old), "{old}");
    sandbox.write(file, sandbox.read(file).replace(old, new));
}

#[test]
fn a_sound_project_passes_and_is_left_as_it_was() {
    let sandbox = shop();
    let ran =
        sandbox.ok("dwtasks doctor --output text").says("SQLite covers one host").says("WECOM_WEBHOOK").says("free");
    ran.says("datax-jobs/ods/user_info.json").says("layer-sql/dwd/dwd_user.sql").says("once a script has created");
    assert!(!sandbox.path("var/warehouse").exists());
}

#[test]
fn every_fault_is_named_in_one_run_with_its_hint() {
    let sandbox = shop();
    sandbox.ingest("ods").exits(0);
    edit(&sandbox, "datax-jobs/ods/user_info.json", "\"truncate\"", "\"overwrite\"");
    edit(&sandbox, "layer-sql/dwd/dwd_user.sql", "trim(real_name)", "trim(real_nmae)");
    edit(&sandbox, "quality-rules/ods/order_info.yaml", "not_null: user_id", "not_null: usr_id");
    edit(&sandbox, "quality-rules/ods/user_info.yaml", "row_count", "rowcount");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let more = format!("connections:\n  hive: {{ url: 'hive2://{closed}' }}\n  snow: {{ odbc: 'Driver=/missing.so' }}");
    edit(&sandbox, "dwtasks.yaml", "connections:", &more);
    std::fs::remove_file(sandbox.path("var/report.db")).unwrap();

    let ran = sandbox.run("dwtasks doctor").exits(2);
    assert_eq!(ran.figures(["failed"]), [7]);
    let hints = [
        "writeMode",
        "did you mean `real_name`",
        "did you mean `user_id`",
        "row_count",
        "reachable",
        "odbcinst.ini",
        "report.db",
    ];
    hints.iter().fold(ran, |ran, hint| ran.says(hint));
}

#[test]
fn a_secret_that_others_can_read_is_pointed_out() {
    let sandbox = shop();
    edit(&sandbox, "dwtasks.yaml", "{ env: WECOM_WEBHOOK }", "'https://example.test/hook?key=hush-hush'");
    edit(&sandbox, "datax-jobs/ods/user_info.json", "${source_password}", "hush-hush");
    for (path, mode) in [
        ("", 0o755),
        ("dwtasks.yaml", 0o644),
        ("datax-jobs", 0o755),
        ("datax-jobs/ods", 0o755),
        ("datax-jobs/ods/user_info.json", 0o646),
    ] {
        set_permissions(sandbox.path(path), Permissions::from_mode(mode)).unwrap();
    }
    let ran =
        sandbox.ok("dwtasks doctor").says("dwtasks.yaml: it holds a secret").says("user_info.json: it holds a secret");
    ran.says("can change it").hides("hush-hush");
    set_permissions(sandbox.path(""), Permissions::from_mode(0o750)).unwrap();
    sandbox.ok("dwtasks doctor").hides("every user");
}
