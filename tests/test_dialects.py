"""The same rules on the same rows give the same figures on every engine."""

import csv
import json

import pytest
from mock_engines import mock_doris, mock_snowflake
from warehouses import SPARK_AND_HIVE, Warehouse, on, real_warehouse

DATE = "--date 2024-01-15"
ROWS = [
    ("1", "'13812345678'", "9.50", "'12.5'", "'2024-01-15 23:00:00'", "'2024-01-15 22:00:00'", "'2024-01-15'"),
    ("2", "'x13812345678'", "100.01", "'abc'", "'2024-01-15 10:00:00'", "'soon'", "'2024-01-15'"),
    ("2", "NULL", "NULL", "'1e3'", "NULL", "NULL", "'2024-01-15'"),
    ("4", "'ABC'", "-0.01", "NULL", "'2999-01-01 00:00:00'", "'2024-01-15 01:00:00'", "'2024-01-15'"),
    ("5", "'abc'", "5000.00", "'7'", "'2024-01-14 00:00:00'", "NULL", "'2024-01-14'"),
]
# Each rule, and the figures of its result that tell whether it saw the right rows.
RULES = [
    ("row_count: { min: 4 }", {"rows": 4}),
    ("not_null: PHONE", {"checked": 4, "failing": 1}),
    ("unique: id", {"failing": 1, "repeated_keys": 1}),
    ("range: { column: amount, min: 0, max: 100.005 }", {"checked": 3, "failing": 2}),
    ("range: { column: id, min: 2 }", {"failing": 1}),
    ("range: { column: weight, max: 100 }", {"checked": 3, "failing": 2}),
    ("range: { column: paid, min: '2024-01-15 12:00:00' }", {"checked": 3, "failing": 1}),
    ("""accepted_values: { column: phone, values: [ABC, "it's \\\\ -- ;"] }""", {"checked": 3, "failing": 2}),
    ("accepted_values: { column: amount, values: ['9.5'] }", {"checked": 3, "failing": 2}),
    (r"pattern: { column: phone, regex: '1[3-9]\d{9}$' }", {"checked": 3, "failing": 1}),
    ("pattern: { column: phone, regex: '^[a-z]' }", {"checked": 3, "failing": 2}),
    ("references: { column: id, table: SCHEMA.parent, key: code }", {"checked": 4, "failing": 1}),
    ("condition: amount > id", {"checked": 3, "failing": 1}),
    ("condition: id < (SELECT count(*) FROM SCHEMA.parent)", {"checked": 4, "failing": 3}),
    ("freshness: { column: paid, within: 2h }", {"age_seconds": 3600, "future": 1}),
    ("freshness: { column: noted, within: 2h }", {"age_seconds": 7200, "unreadable": 1}),
]
KINDS = ["lake", *SPARK_AND_HIVE, "postgres", "mariadb", "mysql", "doris", "starrocks", "snowflake"]


@pytest.fixture(params=KINDS)
def engine(request, project):
    kind = request.param
    if kind == "lake":
        yield Warehouse(kind, "file:lake", "default", None)
        return
    mocks = {"doris": lambda: mock_doris(kind), "starrocks": lambda: mock_doris(kind), "snowflake": mock_snowflake}
    with mocks.get(kind, lambda: real_warehouse(kind))() as found:
        yield found


def script_for(kind):
    time = "DATETIME" if kind in ("mariadb", "mysql", "doris", "starrocks") else "TIMESTAMP"
    columns = f"id BIGINT, phone VARCHAR(20), amount DECIMAL(16,2), weight VARCHAR(9), paid {time}, noted VARCHAR(20)"
    statements = ["CREATE TABLE parent (code VARCHAR(9))", "INSERT INTO parent VALUES ('1'), ('2')"]
    if kind not in ("lake", "spark", "hive"):
        values = ", ".join(f"({', '.join(row)})" for row in ROWS)
        return [*statements, f"CREATE TABLE t ({columns}, dt DATE)", f"INSERT INTO t VALUES {values}"]
    statements += ["SET spark.sql.storeAssignmentPolicy=LEGACY"] * (kind == "spark")
    statements.append(f"CREATE TABLE t ({columns}) PARTITIONED BY (dt STRING) STORED AS PARQUET")
    for day in ("'2024-01-14'", "'2024-01-15'"):
        values = ", ".join(f"({', '.join(row[:-1])})" for row in ROWS if row[-1] == day)
        statements.append(f"INSERT INTO t PARTITION (dt = {day}) VALUES {values}")
    return statements


def test_rules_sensors_and_labels_agree(project, engine):
    table = f"{engine.schema}.t"
    project.use_warehouse(engine.url, f"sensors: {{ ready: {{ all: [{{ passed: {table} }}] }} }}")
    project.write("fill.sql", "-- it's; a note\n" + ";\n".join(script_for(engine.kind)))
    project.run(f"ingest-layer fill.sql {DATE}")

    rules = "".join(f"  - {rule.replace('SCHEMA', engine.schema)}\n" for rule, _ in RULES)
    project.write("rules.yaml", f"table: {table}\nrules:\n{rules}")
    project.run(f"quality-check rules.yaml {DATE} --report report.json", 3)
    results = json.loads((project.folder / "report.json").read_text())["details"]["rules"]
    for result, (rule, expected) in zip(results, RULES, strict=True):
        assert {name: (result["figures"] or {}).get(name) for name in expected} == expected, (rule, result["message"])
    assert "no data" in project.run("quality-check rules.yaml --date 2024-01-16", 3)["error"]["message"]

    project.run(f"asset-sensor check ready {DATE}", 6)
    project.write("rules.yaml", f"table: {table}\nrules: [not_null: id]")
    project.run(f"quality-check rules.yaml {DATE}")
    project.run(f"asset-sensor check ready {DATE}")
    project.write("again.sql", ";\n".join(script_for(engine.kind)[2:]).replace("CREATE TABLE", "-- "))
    project.run(f"ingest-layer again.sql {DATE}")
    project.run(f"asset-sensor check ready {DATE}", 6)

    project.run(f"classify --table {table} --labels labels.csv")
    with open(project.folder / "labels.csv") as file:
        labels = {row["column"].lower(): (row["label"], row["data_type"].lower()) for row in csv.DictReader(file)}
    assert list(labels) == ["id", "phone", "amount", "weight", "paid", "noted", "dt"]
    assert labels["phone"][0] == "PII"
    assert labels["amount"][1].endswith("(16,2)")

    stdout, _ = project.streams("dwtasks sql --format csv -e 'SELECT code FROM parent ORDER BY code'")
    assert stdout.lower() == "code\n1\n2\n"
    project.write("rules.yaml", f"table: {engine.schema}.missing\nrules: [not_null: id]")
    project.run(f"quality-check rules.yaml {DATE}", 4)


@on("postgres")
def test_a_decimal_nan_is_out_of_range_and_names_keep_their_case(project, warehouse):
    warehouse.sql("""CREATE TABLE "Paid" ("Amount" numeric)""", """INSERT INTO "Paid" VALUES ('NaN'), (1)""")
    project.write("rules.yaml", "table: paid\nrules: [range: { column: amount, min: 0 }]")
    assert "1 of 2 rows" in project.run(f"quality-check rules.yaml {DATE}", 3)["error"]["message"]
