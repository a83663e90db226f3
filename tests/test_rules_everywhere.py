"""The same rules on the same rows give the same figures on every engine, and in every kind of file."""

import csv
import datetime
import decimal
import json
import os
import random
import re
import sqlite3
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import jsonschema
import pyarrow
import pyarrow.orc
import pyarrow.parquet
import pytest
import yaml
from mock_engines import ENGINES, any_warehouse
from warehouses import on

DAY, BEFORE = "2024-01-15", "2024-01-14"
LONG = "x" * 1500
COLUMNS = {
    "id": "BIGINT",
    "code": "VARCHAR(2000)",
    "amount": "DECIMAL(16,2)",
    "weight": "VARCHAR(9)",
    "paid": "TIMESTAMP",
    "noted": "VARCHAR(30)",
    "ratio": "DOUBLE",
}
# Codes differ only in what some collation or regex dialect ignores.
ROWS = [
    (1, "abc", "9.50", "12.5", f"{DAY} 23:00:00", f"{DAY} 22:00:00", 0.5),
    (2, "ABC", "100.01", "abc", f"{DAY} 10:00:00", "soon", 1.5),
    (2, "abc ", None, "1e3", None, "2023-02-29 00:00:00", None),
    (4, "ábc", "-0.01", None, "2199-01-01 00:00:00", f"{DAY} 01:00:00", -0.25),
    (5, "13812345678", "1.00", "NaN", None, None, 0.0),
    (6, "13812345678\n", "1.00", " 7 ", None, "2024-01-15 24:00:00", 0.0),
    (7, "１３８", "1.00", "7", None, None, 0.0),
    (8, "杭州😀", "1.00", "7", None, None, 0.0),
    (9, "\u3000 ", "1.00", "7", None, None, 0.0),
    (10, LONG + "a", "1.00", "7", None, None, 0.0),
    (11, LONG + "b", "1.00", "7", None, None, 0.0),
    (12, "it's \\ -- ;", "1.00", "7", None, None, 0.0),
    (None, None, None, None, None, None, None),
    (None, "abc", "1.00", "7", None, None, 0.0),
]
COPY = [(1, "abc", "9.5"), (2, "abc", "100.01"), (2, "abc ", None), (3, "new", "1"), *(row[:3] for row in ROWS[4:])]
TABLES = {
    "t": (COLUMNS, {DAY: ROWS, BEFORE: ROWS[:10]}),
    "twin": (dict(list(COLUMNS.items())[:3]), {DAY: COPY}),
    "parent": (
        {"ref": "VARCHAR(9)", "code": "VARCHAR(9)"},
        {"2024-01-10": [("1", "abc"), ("2", "abc")], "2024-01-12": [("4", "ABC")], "2024-01-16": [("5", "ábc")]},
    ),
}
# Each rule, and the figures of its result that tell whether it saw the right rows.
RULES = [
    ("row_count: { min: 4 }", {"rows": 14}),
    ("row_count: { min: 4, filter: id > 4 }", {"rows": 8}),
    ("not_null: CODE", {"checked": 14, "failing": 1}),
    ("not_null: { columns: [id, code], blanks: true }", {"failing": 3}),
    ("unique: id", {"checked": 12, "failing": 1, "repeated_keys": 1}),
    ("unique: code", {"checked": 13, "failing": 1, "rows_involved": 2}),
    ("unique: [id, code]", {"checked": 12, "failing": 0}),
    ("unique: { columns: [id, paid], nulls_equal: true }", {"checked": 14, "failing": 1}),
    ("unique: { column: amount, filter: id < 7 }", {"checked": 5, "failing": 1}),
    ("range: { column: amount, min: 0, max: 100.005 }", {"checked": 12, "failing": 2}),
    ("range: { column: id, min: 2 }", {"failing": 1}),
    ("range: { column: ratio, min: 0 }", {"checked": 12, "failing": 1}),
    ("range: { column: weight, max: 100 }", {"checked": 12, "failing": 3}),
    (f"range: {{ column: paid, min: '{DAY} 12:00:00' }}", {"checked": 3, "failing": 1}),
    ("range: { column: noted, min: 2020-01-01 }", {"checked": 5, "failing": 3}),
    ("""accepted_values: { column: code, values: [abc, "it's \\\\ -- ;"] }""", {"checked": 13, "failing": 10}),
    ("accepted_values: { column: id, values: [1, 2] }", {"checked": 12, "failing": 9}),
    (r"pattern: { column: code, regex: '^\d+$' }", {"checked": 13, "failing": 12}),
    ("pattern: { column: code, regex: '^[a-z]{3}$' }", {"failing": 11}),
    (r"pattern: { column: code, regex: '(?i)^\w+$' }", {"failing": 7}),
    (r"pattern: { column: code, regex: '^[\u4e00-\u9fa5]{2}.$|8.$|\\\s-' }", {"failing": 11}),
    (r"pattern: { column: code, regex: '^\p{Han}|^x{300,}b' }", {"failing": 11}),
    ("length: { column: code, min: 3, max: 3 }", {"checked": 13, "failing": 7}),
    ("references: { column: id, table: parent, key: ref }", {"checked": 12, "failing": 8}),
    ("references: { column: id, table: parent, key: ref, partition: latest }", {"failing": 11}),
    ("references: { column: id, table: parent, key: ref, partition: all }", {"failing": 7}),
    ("references: { column: id, table: parent, key: ref, partition: same, filter: id = 1 }", {"failing": 1}),
    ("references: { column: code, table: parent }", {"checked": 13, "failing": 10}),
    ("references: { columns: [id, code], table: parent, keys: [ref, code] }", {"checked": 12, "failing": 11}),
    ("condition: amount > id", {"checked": 11, "failing": 9}),
    ("condition: { sql: id < (SELECT 3), filter: id > 1 }", {"checked": 11, "failing": 9}),
    ("freshness: { column: paid, within: 2h }", {"age_seconds": 3600, "future": 1}),
    ("freshness: { column: noted, within: 2h }", {"age_seconds": 7200, "unreadable": 3}),
    ("sql: { failing_rows: 'SELECT id FROM ${rows} r WHERE id > 10' }", {"failing": 2}),
    ("sql: { failing_rows: 'WITH a AS (SELECT id FROM ${rows} r) SELECT * FROM a', filter: id = 2 }", {"failing": 2}),
    ("sql: { figure: 'SELECT max(id) FROM ${rows} r', max: 3 }", {"value": 12}),
    ("aggregate: { sql: sum(amount), max: 100 }", {"value": 118.5}),
    ("aggregate: { sql: count(DISTINCT id), min: 1, filter: id < 5 }", {"value": 3}),
    ("aggregate: { sql: min(paid), min: 2024-01-16 }", {"value": f"{DAY} 10:00:00"}),
    ("aggregate: { sql: count(*), by: code, max: 1 }", {"checked": 13, "failing": 1}),
    (
        "schema: { columns: { id: bigint, code: string, paid: timestamp, gone: int } }",
        {"differences": ["`gone` is missing"]},
    ),
    ("change: { tolerate: 39% }", {"value": 14, "baseline": 10}),
    ("change: { sql: sum(amount), against: average, tolerate: 3 }", {"baseline": 115.5}),
    (
        "reconcile: { with: twin, figures: sum(amount) }",
        {"sum(amount)": {"here": 118.5, "there": 119.51, "difference": -1.01}},
    ),
    ("compare: { with: twin, key: id }", {"only_here": 1, "only_there": 1, "changed": 1}),
]
FILES = ["parquet", "orc", "csv", "jsonl"]


def literal(kind, value):
    if not isinstance(value, str):
        return "NULL" if value is None else str(value)
    if kind in ("postgres", "odbc", "sqlite"):
        return "'" + value.replace("'", "''") + "'"
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


def statements(kind):
    names = {"TIMESTAMP": "DATETIME"} if kind in ("mariadb", "mysql", "doris", "starrocks") else {}
    if kind in ("postgres", "odbc"):
        names = {"DOUBLE": "FLOAT8"}
    if kind == "sqlite":
        names = {"VARCHAR(2000)": "TEXT COLLATE NOCASE", "VARCHAR(9)": "TEXT COLLATE RTRIM"}
    if kind == "postgres":
        yield "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        names["VARCHAR(2000)"] = "TEXT COLLATE loose"
    if kind == "spark":
        yield "SET spark.sql.storeAssignmentPolicy=LEGACY"
    for table, (columns, days) in TABLES.items():
        listed = ", ".join(f"{name} {names.get(spelt, spelt)}" for name, spelt in columns.items())
        is_hive = kind in ("lake", "spark", "hive")
        yield f"CREATE TABLE {table} ({listed}" + (
            ") PARTITIONED BY (dt STRING) STORED AS PARQUET" if is_hive else ", dt DATE)"
        )
        for day, rows in days.items():
            values = ", ".join(
                f"({', '.join(literal(kind, cell) for cell in (*row, *[day] * (not is_hive)))})" for row in rows
            )
            yield f"INSERT INTO {table} {f'PARTITION (dt = {day!r})' * is_hive} VALUES {values}"


def save_file(path, columns, rows):
    if path.suffix == ".csv":
        cells = [list(columns), *(["\\N" if cell is None else cell for cell in row] for row in rows)]
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows(cells)
    elif path.suffix == ".jsonl":
        lines = (json.dumps(dict(zip(columns, row, strict=True))) for row in rows)
        path.write_text("\n".join(re.sub(r'"amount": "(.*?)"', r'"amount": \1', line) for line in lines))
    else:
        types = {
            "BIGINT": pyarrow.int64(),
            "DECIMAL(16,2)": pyarrow.decimal128(16, 2),
            "TIMESTAMP": pyarrow.timestamp("ms"),
        }
        arrays = [pyarrow.array(cells) for cells in zip(*rows, strict=True)]
        typed = [
            cells.cast(types.get(spelt, cells.type)) for cells, spelt in zip(arrays, columns.values(), strict=True)
        ]
        table = pyarrow.table(dict(zip(columns, typed, strict=True)))
        if path.suffix == ".parquet":
            pyarrow.parquet.write_table(table, path, row_group_size=4)
        else:
            pyarrow.orc.write_table(table, path)


@pytest.fixture(params=[*ENGINES, "sqlite", "odbc", *FILES])
def rule_file(request, project):
    """Fills the tables, and gives the start of a rule file and how it names each table."""
    kind = request.param
    if kind in FILES:
        project.use_warehouse("file:lake")
        for table, (columns, days) in TABLES.items():
            dated = [(*row, day) for day, rows in days.items() for row in rows]
            save_file(project.folder / f"{table}.{kind}", {**columns, "dt": "STRING"}, dated)
        read = r"read: { null_text: '\N' }, " * (kind == "csv")
        yield lambda table, key="partition": f"files: {table}.{kind}, {read}{key}: {{ dt: '${{dt}}' }}"
        return
    with ExitStack() as stack:
        if kind == "sqlite":
            sqlite3.connect(project.folder / "w.db").executescript(";".join(statements(kind)))
            project.use_warehouse("sqlite:w.db")
            yield lambda table, key=None: f"table: {table}"
            return
        warehouse = stack.enter_context(any_warehouse("postgres" if kind == "odbc" else kind))
        project.use_warehouse(warehouse.url)
        project.write("fill.sql", ";\n".join(statements(kind)))
        project.run(f"ingest-layer fill.sql --date {DAY}")
        if kind == "odbc":
            url, driver = urlsplit(warehouse.url), f"{os.environ['DWTASKS_TEST_ODBC_DRIVERS']}/psqlodbcw.so"
            place = f"Server={url.hostname};Port={url.port};Database=postgres;UID={url.username};PWD={url.password}"
            project.use_warehouse({"odbc": f"Driver={driver};{place}"})
        yield lambda table, key=None: f"table: {warehouse.schema}.{table}"


def test_every_rule_gives_the_same_figures_and_rows(project, rule_file):
    def placed(rule):
        rule = rule.replace("table: parent", rule_file("parent", "parent_partition"))
        return rule.replace("with: twin", f"with: {{ {rule_file('twin')} }}")

    text = f"tables: [{{ {rule_file('t')} }}]\nrules:\n" + "".join(f"- {placed(rule)}\n" for rule, _ in RULES)
    project.write("rules.yaml", text)
    schema = json.loads((Path(__file__).parents[1] / "docs/rules.schema.json").read_text())
    jsonschema.validate(json.loads(json.dumps(yaml.safe_load(text), default=str)), schema)

    result = project.run(f"quality-check rules.yaml --date {DAY} --report report.json --samples 20", 3)
    results = json.loads((project.folder / "report.json").read_text())["details"]["rules"]
    wrong = []
    for found, (rule, expected) in zip(results, RULES, strict=True):
        figures = found["figures"] or {}
        rows = figures.get("rows_involved", figures.get("failing", 0))
        sampled = len(found.get("samples", {"rows": []})["rows"])
        if {name: figures.get(name) for name in expected} != expected or sampled != rows or not found["version"]:
            wrong.append((rule, found["message"], sampled))
    assert not wrong, "\n".join(map(str, [*wrong, result.get("warnings")]))
    assert "no data" in project.run("quality-check rules.yaml --date 2024-01-20", 3)["error"]["message"]


@on("postgres")
def test_a_servers_figures_come_in_one_statement_and_its_version_follows_the_data(project, warehouse):
    warehouse.sql(*statements("postgres"))
    rules = [rule for rule, _ in RULES if re.match("unique|range|references(?!.*latest)|reconcile|freshness", rule)]
    project.write("rules.yaml", "table: t\nrules:\n" + "".join(f"- {rule}\n" for rule in rules))
    assert project.streams(f"quality-check rules.yaml --date {DAY} --check")[0].count(";\n") == 1

    def version():
        project.run(f"quality-check rules.yaml --date {DAY} --report report.json --samples 0", 3)
        return json.loads((project.folder / "report.json").read_text())["details"]["rules"][0]["version"]

    first = version()
    assert version() == first
    warehouse.sql("UPDATE t SET amount = 9.51 WHERE id = 1")
    assert version() != first


@on("postgres")
def test_a_decimal_nan_is_out_of_range_and_names_keep_their_case(project, warehouse):
    warehouse.sql("""CREATE TABLE "Paid" ("Amount" numeric)""", """INSERT INTO "Paid" VALUES ('NaN'), (1)""")
    project.write("rules.yaml", "table: paid\nrules: [range: { column: amount, min: 0 }]")
    assert "1 of 2 rows" in project.run(f"quality-check rules.yaml --date {DAY}", 3)["error"]["message"]


WRITERS = {
    "plain": {"use_dictionary": False},
    "without statistics": {"write_statistics": False},
    "dictionary that overflows": {"dictionary_pagesize_limit": 8, "write_batch_size": 4, "data_page_size": 16},
    "old": {"version": "1.0", "use_deprecated_int96_timestamps": True},
    "usual": {},
    "duckdb": None,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_statistics_and_dictionaries_never_change_a_count(project, writer):
    choose = random.Random(2027)

    def column(usual, *rare):
        return [choose.choice(rare) if choose.random() < 0.01 else choose.choice(usual) for _ in range(4000)]

    rows = pyarrow.table(
        {
            "n": column([0, 5, 9], -1, 10, None),
            "big": pyarrow.array(column([1], 2**64 - 1, None), pyarrow.uint64()),
            "d": column([decimal.Decimal("1.28")], decimal.Decimal("-2.56"), decimal.Decimal("9.01"), None),
            "f": column([0.5], float("nan"), None),
            "day": column([datetime.date(2024, 1, 15)], datetime.date(1960, 1, 1), None),
            "s": column(["a", "b"], "ab", "é", "", None),
            "list": column([[1, None]], [], None),
        }
    )
    if WRITERS[writer] is None:
        duckdb.from_arrow(rows).write_parquet(str(project.folder / "t.parquet"))
    else:
        rows = rows.drop_columns("big").append_column("big", rows["n"]) if writer == "old" else rows
        pyarrow.parquet.write_table(rows, project.folder / "t.parquet", row_group_size=50, **WRITERS[writer])
    broken = {
        "range: { column: n, min: 0, max: 9 }": "n NOT BETWEEN 0 AND 9",
        "range: { column: n, max: 8.5 }": "n > 8.5",
        "range: { column: big, min: 0, max: 9 }": "big NOT BETWEEN 0 AND 9",
        "range: { column: d, min: 0, max: 9 }": "d NOT BETWEEN 0 AND 9",
        "range: { column: f, min: 0 }": "isnan(f)",
        "range: { column: day, min: 2024-01-01 }": "day < '2024-01-01'",
        "accepted_values: { column: n, values: [0, 9] }": "n NOT IN (0, 9)",
        "condition: n <> 5": "n = 5",
        "accepted_values: { column: s, values: [a, b] }": "s NOT IN ('a', 'b')",
        "not_null: { column: s, blanks: true }": "coalesce(s, '') = ''",
        "condition: nvl(s, 'a') = 'a' OR s = 'b'": "s NOT IN ('a', 'b')",
        "not_null: n": "n IS NULL",
        "not_null: list": "list IS NULL",
    }
    project.write("rules.yaml", "files: t.parquet\nrules:\n" + "".join(f"- {rule}\n" for rule in broken))
    project.run(f"quality-check rules.yaml --date {DAY} --report report.json", 3)
    results = json.loads((project.folder / "report.json").read_text())["details"]["rules"]
    expected = [len(duckdb.from_arrow(rows).filter(condition)) for condition in broken.values()]
    assert [(result["figures"] or result)["failing"] for result in results] == expected
    assert all(expected)
