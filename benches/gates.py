"""Twenty rules on a day's orders, beside Soda Core."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import pyarrow.parquet
from servers import POSTGRES
from timing import Contender, compare

ROWS = 10_000_000
STATUSES = ["CREATED", "PAID", "SHIPPED", "DONE", "CANCELLED"]
CHANNELS = ["app", "web", "wechat", "store"]
PATTERNS = {"phone": "^1[3-9][0-9]{9}$", "email": r"^[a-z0-9._]+@[a-z0-9]+\.[a-z]+$"}
RANGES = {"amount": (0, 100000), "quantity": (1, 100), "discount": (0, 1), "product_id": (1, 50000)}
# Keys come in no order and with gaps. `FLAW` is true in the rows to spoil.
ORDERS = """SELECT CASE WHEN FLAW THEN 7 ELSE 100000000000 + (i * 2654435761) % 4294967311 END AS order_id,
  CASE WHEN FLAW THEN 0 ELSE 1 + hash(i, 1) % USERS END::BIGINT AS user_id,
  (1 + hash(i, 2) % 50000)::INT AS product_id,
  (1 + hash(i, 3) % 9)::INT AS quantity,
  CASE WHEN FLAW THEN -1 ELSE hash(i, 4) % 500000 / 100 END::DECIMAL(16, 2) AS amount,
  hash(i, 5) % 1000 / 2000 AS discount,
  CASE WHEN FLAW THEN 'LOST' ELSE STATUSES[(1 + hash(i, 6) % 5)::INT] END AS status,
  CHANNELS[(1 + hash(i, 7) % 4)::INT] AS channel,
  CASE WHEN FLAW THEN '12345' WHEN hash(i, 8) % 50 > 0 THEN (13000000000 + hash(i, 9) % 7000000000)::TEXT END AS phone,
  CASE WHEN hash(i, 10) % 20 > 0 THEN 'user' || hash(i, 1) % USERS || '@example.com' END AS email,
  TIMESTAMP '2024-01-15' + to_seconds((hash(i, 11) % 86400)::INT) AS create_time,
  CASE WHEN hash(i, 12) % 5 > 0 THEN create_time + to_seconds((hash(i, 13) % 3600)::INT) END AS pay_time
FROM range(ROWS) t(i)"""
# How many of the twenty rules the flaws break.
BROKEN = 5
SODA_VERIFY = Path(__file__).with_name("soda_verify.py")


def soda_python() -> Path:
    return Path(os.environ["DWTASKS_TOOLS"], "soda/bin/python")


def orders(rows: int, is_flawed: bool = False) -> str:
    values = {"ROWS": rows, "USERS": max(rows // 20, 1), "STATUSES": STATUSES, "CHANNELS": CHANNELS}
    query = ORDERS.replace("FLAW", "hash(i) % 10000 = 0" if is_flawed else "false")
    for name, value in values.items():
        query = query.replace(name, str(value))
    return query


def users(rows: int) -> str:
    return f"SELECT i + 1 AS id FROM range({max(rows // 20, 1)}) t(i)"


@dataclass
class Rule:
    ours: dict[str, object]
    #: Soda's check, and the column that it stands under.
    theirs: Mapping[str, object]
    column: str | None = None


def twenty_rules(parent: dict[str, str], dataset: str) -> list[Rule]:
    def rate(percent: int) -> dict[str, object]:
        return {"missing": {"threshold": {"metric": "percent", "must_be_less_than_or_equal": percent}}}

    reference = {"invalid": {"valid_reference_data": {"dataset": dataset, "column": "id"}}}
    # Soda measures from the present.
    fresh = {"freshness": {"column": "create_time", "threshold": {"unit": "day", "must_be_less_than": 36500}}}
    required = ["order_id", "user_id", "amount", "status", "create_time"]
    return [
        Rule({"row_count": {"min": 100}}, {"row_count": {"threshold": {"must_be_greater_than_or_equal": 100}}}),
        *(Rule({"not_null": name}, {"missing": None}, name) for name in required),
        *(Rule({"not_null": {"column": name, "tolerate": "9%"}}, rate(9), name) for name in PATTERNS),
        Rule({"unique": "order_id"}, {"duplicate": None}, "order_id"),
        *(
            Rule(
                {"range": {"column": name, "min": low, "max": high}},
                {"invalid": {"valid_min": low, "valid_max": high}},
                name,
            )
            for name, (low, high) in RANGES.items()
        ),
        *(
            Rule({"accepted_values": {"column": name, "values": values}}, {"invalid": {"valid_values": values}}, name)
            for name, values in {"status": STATUSES, "channel": CHANNELS}.items()
        ),
        *(
            Rule(
                {"pattern": {"column": name, "regex": regex}},
                {"invalid": {"valid_format": {"name": name, "regex": regex}}},
                name,
            )
            for name, regex in PATTERNS.items()
        ),
        Rule({"freshness": {"column": "create_time", "within": "2h"}}, fresh),
        Rule({"references": {"column": "user_id", "key": "id", **parent}}, reference, "user_id"),
        Rule({"condition": "pay_time >= create_time"}, {"failed_rows": {"expression": "pay_time < create_time"}}),
    ]


def save_rules(folder: Path, name: str, source: dict[str, str], dataset: str, rules: list[Rule]) -> None:
    columns = dict.fromkeys(rule.column for rule in rules if rule.column)
    contract: dict[str, object] = {
        "dataset": dataset,
        "columns": [
            {"name": column, "checks": [rule.theirs for rule in rules if rule.column == column]} for column in columns
        ],
    }
    if of_table := [rule.theirs for rule in rules if not rule.column]:
        contract["checks"] = of_table
    for kind, content in {"rules": {**source, "rules": [rule.ours for rule in rules]}, "contracts": contract}.items():
        (folder / kind).mkdir(exist_ok=True)
        (folder / kind / f"{name}.yaml").write_text(json.dumps(content))


def race(work: str, folder: Path, runs: int, data_source: dict[str, object], passed: int, failed: int = 0) -> None:
    """Each must report these numbers of rules."""
    (folder / "source.yaml").write_text(json.dumps({"name": "w", **data_source}))
    commands = {
        "quality-check": f"quality-check rules --date 2024-01-15 >ours.json || [ $? = {3 if failed else 0} ]",
        "Soda Core": f"SODA_CORE_TELEMETRY_ENABLED=false {soda_python()} {SODA_VERIFY} >soda.json",
    }

    def verify(file: str) -> None:
        summary = json.loads((folder / file).read_text().splitlines()[-1])["summary"]
        assert (summary["passed"], summary["failed"]) == (passed, failed), (file, summary)

    contenders = [
        Contender(name, ["sh", "-c", command], partial(verify, file))
        for (name, command), file in zip(commands.items(), ["ours.json", "soda.json"], strict=True)
    ]
    compare(work, folder, runs, contenders)


def over_views(folder: Path, views: dict[str, str]) -> dict[str, object]:
    """Soda reads files through a database of views, made by its own version of DuckDB."""
    # It would take phone numbers in CSV for integers, and then refuse their pattern.
    readers = {".gz": "read_csv('{}', types = {{phone: VARCHAR}})", ".parquet": "'{}'"}
    sources = {name: readers[Path(path).suffix].format(folder / path) for name, path in views.items()}
    script = "".join(f"CREATE OR REPLACE VIEW {name} AS FROM {source};" for name, source in sources.items())
    program = "import duckdb, sys; duckdb.connect('w.duckdb').execute(sys.argv[1])"
    subprocess.run([soda_python(), "-c", program, script], cwd=folder, check=True)
    (folder / "dwtasks.yaml").write_text("timezone: Asia/Shanghai")
    connection = {"database": "w.duckdb", "read_only": True, "configuration": {"autoinstall_known_extensions": "false"}}
    return {"type": "duckdb", "connection": connection}


def on_files(work: str, folder: Path, runs: int, file: str, failed: int = 0) -> None:
    rules = twenty_rules({"files": "users.parquet"}, "w/main/users")
    save_rules(folder, "orders", {"files": file}, "w/main/orders", rules)
    race(
        work, folder, runs, over_views(folder, {"orders": file, "users": "users.parquet"}), len(rules) - failed, failed
    )


def gate_parquet(folder: Path, rows: int, runs: int) -> None:
    for size, is_flawed, work in [
        (1000, False, "1,000 rows"),
        (ROWS, True, "10M rows, five rules broken"),
        (ROWS, False, "10M rows"),
    ]:
        duckdb.sql(f"COPY ({users(size)}) TO '{folder}/users.parquet'")
        duckdb.sql(f"COPY ({orders(size, is_flawed)}) TO '{folder}/orders.parquet'")
        on_files(f"20 rules, Parquet, {work}", folder, runs, "orders.parquet", BROKEN * is_flawed)
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(folder / "orders.parquet"), folder / "arrow.parquet")
    on_files("The same, as pyarrow writes it", folder, runs, "arrow.parquet")


def gate_text(folder: Path, rows: int, runs: int) -> None:
    duckdb.sql(f"COPY ({users(rows)}) TO '{folder}/users.parquet'; COPY ({orders(rows)}) TO '{folder}/orders.csv.gz'")
    on_files(f"20 rules, gzip CSV, {rows:,} rows", folder, runs, "orders.csv.gz")


def gate_postgres(folder: Path, rows: int, runs: int) -> None:
    for name, query in {"gate_users": users(rows), "gate_orders": orders(rows)}.items():
        relation = duckdb.sql(query)
        columns = ", ".join(f"{column} {kind}" for column, kind in zip(relation.columns, relation.types, strict=True))
        relation.write_csv(f"{folder}/{name}.csv", header=False)
        create = f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} ({columns.replace('DOUBLE', 'FLOAT8')});"
        POSTGRES.sql(f"{create}\n\\copy {name} FROM '{folder}/{name}.csv' CSV\nVACUUM ANALYZE {name}")
    project = {"timezone": "Asia/Shanghai", "warehouse": "w", "connections": {"w": {"url": POSTGRES.url}}}
    (folder / "dwtasks.yaml").write_text(json.dumps(project))
    rules = twenty_rules({"table": "gate_users"}, "w/postgres/public/gate_users")
    save_rules(folder, "orders", {"table": "gate_orders"}, "w/postgres/public/gate_orders", rules)
    url = urlsplit(POSTGRES.url)
    login = {
        "host": url.hostname,
        "port": url.port,
        "user": url.username,
        "password": url.password,
        "database": "postgres",
    }
    race(f"20 rules, PostgreSQL, {rows:,} rows", folder, runs, {"type": "postgres", "connection": login}, len(rules))


def gate_tables(folder: Path, rows: int, runs: int) -> None:
    views = {f"t{number}": f"t{number}.parquet" for number in range(100)}
    for number, (name, file) in enumerate(views.items()):
        duckdb.sql(f"COPY ({orders(rows // 100)}) TO '{folder / file}'")
        rules = twenty_rules({"files": "users.parquet"}, "w/main/users")[number % 4 :: 4]
        save_rules(folder, name, {"files": file}, f"w/main/{name}", rules)
    duckdb.sql(f"COPY ({users(rows // 100)}) TO '{folder}/users.parquet'")
    data_source = over_views(folder, {**views, "users": "users.parquet"})
    race(f"500 rules, 100 tables of {rows // 100:,} rows", folder, runs, data_source, 500)


GATES = (gate_parquet, gate_text, gate_postgres, gate_tables)
