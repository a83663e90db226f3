"""A script, a gate, a sensor and labels work together on every engine."""

import csv

import pytest
from mock_engines import ENGINES, any_warehouse

DATE = "--date 2024-01-15"
ROWS = [
    ("1", "'13812345678'", "9.50", "'12.5'", "'2024-01-15 23:00:00'", "'2024-01-15 22:00:00'", "'2024-01-15'"),
    ("2", "'x13812345678'", "100.01", "'abc'", "'2024-01-15 10:00:00'", "'soon'", "'2024-01-15'"),
    ("2", "NULL", "NULL", "'1e3'", "NULL", "NULL", "'2024-01-15'"),
    ("4", "'ABC'", "-0.01", "NULL", "'2999-01-01 00:00:00'", "'2024-01-15 01:00:00'", "'2024-01-15'"),
    ("5", "'abc'", "5000.00", "'7'", "'2024-01-14 00:00:00'", "NULL", "'2024-01-14'"),
]


@pytest.fixture(params=ENGINES)
def engine(request):
    with any_warehouse(request.param) as found:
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

    project.write(
        "rules.yaml", f"table: {table}\nrules: [condition: id < (SELECT count(*) FROM {engine.schema}.parent)]"
    )
    assert "3 of 4 rows" in project.run(f"quality-check rules.yaml {DATE}", 3)["error"]["message"]
    project.run(f"asset-sensor check ready {DATE}", 6)
    project.write("rules.yaml", f"table: {table}\nrules: [not_null: id, references: {{ column: id, table: {table} }}]")
    project.run(f"quality-check rules.yaml {DATE}")
    project.run(f"quality-check suggest {table} {DATE} --out suggested.yaml")
    assert project.run(f"quality-check suggested.yaml {DATE}")["summary"]["passed"] > 8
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
