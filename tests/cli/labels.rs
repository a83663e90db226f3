//! `classify` and `tag`.

use crate::support::Sandbox;

const USERS: &str = "CREATE TABLE users (id_card STRING, mobile STRING, c1 STRING COMMENT '收货地址', product_name STRING, \
    has_phone BOOLEAN) PARTITIONED BY (dt STRING)";

fn labels(sandbox: &Sandbox) -> Vec<String> {
    let label = |row: &String| row.rsplit('|').next().unwrap().split(':').next().unwrap().to_owned();
    sandbox.sql("DESCRIBE FORMATTED users").iter().map(label).collect()
}

#[test]
fn labels_reach_the_table_definition_once() {
    let sandbox = Sandbox::new();
    sandbox.sql(USERS);
    sandbox.run("tag apply").exits(2).says("run `classify");
    assert_eq!(sandbox.ok("classify").figures(["columns", "spi", "pii"]), [6, 1, 2]);
    assert_eq!(sandbox.ok("tag apply --dry-run").figures(["changed"]), [6]);
    assert_eq!(labels(&sandbox), [""; 6]);
    sandbox.ok("tag apply");
    assert_eq!(labels(&sandbox), ["SPI", "PII", "PII", "NON_SENSITIVE", "NON_SENSITIVE", "NON_SENSITIVE"]);
    assert_eq!(sandbox.ok("tag apply").figures(["changed", "unchanged"]), [0, 6]);
}

#[test]
fn a_label_is_never_lowered() {
    let sandbox = Sandbox::new();
    sandbox.sql(USERS);
    sandbox.ok("classify");
    sandbox.ok("tag apply");
    let definition = "lake/.dwtasks/tables/default/users.json";
    sandbox.write(definition, sandbox.read(definition).replace("收货地址", "备注"));
    sandbox.ok("classify");
    assert_eq!(sandbox.ok("tag apply").figures(["changed", "held"]), [0, 1]);
    assert_eq!(labels(&sandbox)[2], "PII");
}

#[test]
fn a_table_that_is_not_there_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.sql(USERS);
    sandbox.run("classify --table default.user").exits(4).says("did you mean `default.users`");
}

#[test]
fn an_inventory_needs_no_project_and_its_text_stays_text() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "columns.csv",
        "\u{feff}Export\r\n\r\nDatabase;Schema;Table;Column;Data_Type;Comment\r\nd;;t;email;text;=1+1\r\n",
    );
    sandbox.ok("classify --inventory columns.csv --labels out.csv");
    let mut reader = csv::Reader::from_path(sandbox.path("out.csv")).unwrap();
    let header = reader.headers().unwrap().iter().collect::<Vec<_>>().join(",");
    assert_eq!(header, "database,schema,table,column,data_type,comment,label,info_type,confidence,review,reason");
    let row = reader.records().next().unwrap().unwrap();
    assert_eq!([&row[5], &row[6]], ["'=1+1", "PII"]);
}
