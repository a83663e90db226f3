"""Loads beside their peers. Each one's output is checked against the sums of the source."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import duckdb
from servers import MARIADB, POSTGRES, Server, file_reader, file_writer, save_job
from timing import Contender, compare

HERE = Path(__file__).resolve().parent
ORDER_COLUMNS = {
    "id": "bigint",
    **dict.fromkeys(["user_id", "province_id", "items", "coupon_id"], "int"),
    **dict.fromkeys(["amount", "discount"], "decimal(16,2)"),
    **dict.fromkeys(["trade_no", "consignee", "address"], "string"),
    **dict.fromkeys(["created", "paid"], "timestamp"),
}
ORDER_SUMS = """SELECT count(*), sum(id), CAST(sum(amount) AS DECIMAL(18,2)), count(discount), max(address),
    sum(extract(minute FROM paid)) FROM"""
PARQUET = {"fileType": "parquet", "compress": "snappy"}


@cache
def mariadb_table(name: str, definition: str) -> str:
    replace(MARIADB, database="mysql").sql("CREATE DATABASE IF NOT EXISTS bench COLLATE utf8mb4_bin")
    MARIADB.sql(definition.replace("CREATE TABLE {table}", f"CREATE TABLE IF NOT EXISTS {name}"))
    return name


def orders(rows: int) -> str:
    return mariadb_table(f"orders_{rows}", (HERE / "orders.sql").read_text().replace("{rows}", str(rows)))


def dump_orders(folder: Path, rows: int) -> None:
    command = f"{MARIADB.client} -e 'SELECT * FROM {orders(rows)}' | sed 's/NULL/\\\\N/g' > orders.tsv"
    subprocess.run(command, shell=True, cwd=folder, check=True)


def has_sums(query: str, expected: str) -> Callable[[], None]:
    def verify() -> None:
        found = "\t".join(map(str, duckdb.sql(query).fetchall()[0]))
        assert found == expected, (found, expected)

    return verify


def holds_orders(server: Server, rows: int) -> Callable[[], None]:
    def verify() -> None:
        assert server.sql(f"{ORDER_SUMS} copied") == MARIADB.sql(f"{ORDER_SUMS} {orders(rows)}")

    return verify


def by_duckdb(server: Server, sql: str) -> list[str | Path]:
    return [sys.executable, HERE / "duckdb_load.py", server.url, sql]


def to_parquet(
    work: str, folder: Path, runs: int, source: tuple[Server, str], columns: dict[str, str], sums: str
) -> None:
    server, table = source
    expected = server.sql(f"{sums} {table}")
    plain = "?sslmode=disable" if server is POSTGRES else ""
    partitions = "1" if table == "orders_1000" else "2"
    connectorx = [HERE / "connectorx_load.py", server.url + plain, f"SELECT * FROM {table}", partitions, "theirs"]
    commands = [
        ("ingest-layer", save_job(folder, server.reader(table), file_writer(columns, **PARQUET)), "ours/*"),
        ("ConnectorX", [sys.executable, *map(str, connectorx)], "theirs"),
        ("DuckDB", list(map(str, by_duckdb(server, f"COPY db.{table} TO 'ducks' (FORMAT parquet)"))), "ducks"),
    ]
    contenders = [
        Contender(name, command, has_sums(f"{sums} read_parquet('{folder / files}')", expected))
        for name, command, files in commands
    ]
    compare(work, folder, runs, contenders)


def mariadb_to_parquet(folder: Path, rows: int, runs: int) -> None:
    for size in (1000, rows):
        to_parquet(
            f"MariaDB → Parquet, {size:,} rows", folder, runs, (MARIADB, orders(size)), ORDER_COLUMNS, ORDER_SUMS
        )


def ten_times_the_rows(folder: Path, rows: int, runs: int) -> None:
    command = save_job(folder, MARIADB.reader(*[orders(rows)] * 10), file_writer(ORDER_COLUMNS, **PARQUET))
    verify = has_sums(f"SELECT count(*) FROM read_parquet('{folder}/ours/*')", str(rows * 10))
    compare(f"MariaDB → Parquet, {rows * 10:,} rows", folder, 1, [Contender("ingest-layer", command, verify)])


def wide_table(folder: Path, rows: int, runs: int) -> None:
    kinds = [
        ("int", "CAST(CRC32(seq * {}) % 100000 AS INT)"),
        ("string", "CONCAT('值', CRC32(seq * {}) % 5000)"),
        ("decimal(16,2)", "CAST(CRC32(seq * {}) % 1000000 / 100 AS DECIMAL(16,2))"),
        ("timestamp", "TIMESTAMP '2024-01-01 00:00:00' + INTERVAL seq * {} SECOND"),
    ]
    cells = {f"c{number}": kinds[number % 4] for number in range(1, 200)}
    select = ", ".join(f"{value.format(name[1:])} AS {name}" for name, (_, value) in cells.items())
    size = rows // 20
    definition = f"CREATE TABLE {{table}} (id BIGINT PRIMARY KEY) SELECT seq AS id, {select} FROM seq_1_to_{size}"
    columns = {"id": "bigint", **{name: kind for name, (kind, _) in cells.items()}}
    source, sums = (
        (MARIADB, mariadb_table(f"wide_{size}", definition)),
        "SELECT count(*), max(c1), CAST(sum(c198) AS DECIMAL(18,2)) FROM",
    )
    to_parquet(f"MariaDB → Parquet, 200 columns, {size:,} rows", folder, runs, source, columns, sums)


def long_values(folder: Path, rows: int, runs: int) -> None:
    size = max(2, rows // 6000)
    body = "GROUP_CONCAT(SHA2(a.seq * 100000 + b.seq, 512) SEPARATOR '')"
    definition = f"""SET group_concat_max_len = 2000000; CREATE TABLE {{table}} (id BIGINT PRIMARY KEY, body MEDIUMTEXT)
        SELECT a.seq AS id, (SELECT {body} FROM seq_1_to_8192 b) AS body FROM seq_1_to_{size} a"""
    source, sums = (MARIADB, mariadb_table(f"long_{size}", definition)), "SELECT sum(length(body)), max(md5(body)) FROM"
    to_parquet(
        f"MariaDB → Parquet, {size:,} values of 1 MiB", folder, runs, source, {"id": "bigint", "body": "string"}, sums
    )


def read_text(path: Path | str, null: str = "\\N") -> str:
    return f"read_csv('{path}', delim = '\t', header = false, nullstr = '{null}', columns = {ORDER_COLUMNS})"


def mariadb_to_gzip(folder: Path, rows: int, runs: int) -> None:
    rows //= 3
    table = orders(rows)
    expected = MARIADB.sql(f"{ORDER_SUMS} {table}")
    writer = file_writer(ORDER_COLUMNS, fileType="text", compress="gzip", fieldDelimiter="\t", nullFormat="NULL")
    copy = f"COPY db.{table} TO 'ducks.gz' (FORMAT csv, DELIMITER '\t', HEADER false, NULLSTR 'NULL')"
    ours, ducks, theirs = (
        has_sums(f"{ORDER_SUMS} {read_text(folder / files, 'NULL')}", expected)
        for files in ("ours/*", "ducks.gz", "theirs.gz")
    )
    contenders = [
        Contender("ingest-layer", save_job(folder, MARIADB.reader(table), writer), ours),
        Contender("DuckDB", by_duckdb(MARIADB, copy), ducks),
        Contender(
            "mariadb, gzip", ["sh", "-c", f"{MARIADB.client} -e 'SELECT * FROM {table}' | gzip > theirs.gz"], theirs
        ),
    ]
    compare(f"MariaDB → gzip text, {rows:,} rows", folder, runs, contenders)


def into_mariadb(folder: Path, rows: int, runs: int) -> None:
    rows //= 3
    dump_orders(folder, rows)
    table, verify = orders(rows), holds_orders(MARIADB, rows)
    MARIADB.sql(f"CREATE OR REPLACE TABLE copied LIKE {table}")
    load = f"{MARIADB.client} -e \"TRUNCATE copied; LOAD DATA LOCAL INFILE 'orders.tsv' INTO TABLE copied\""
    restore = f"sed 's/`{table}`/copied/' | {MARIADB.client}"
    dump = f"(echo 'TRUNCATE copied;'; mariadb-dump {MARIADB.login} {table} --no-create-info) | {restore}"
    atomic = load.replace("TRUNCATE", "BEGIN; DELETE FROM").removesuffix('"') + '; COMMIT"'
    for work, reader, commands in [
        ("Text", file_reader("orders.tsv"), {"DELETE, LOAD DATA": atomic, "TRUNCATE, LOAD DATA": load}),
        ("MariaDB", MARIADB.reader(table), {"TRUNCATE, mariadb-dump": dump}),
    ]:
        peers = [Contender(name, ["sh", "-c", command], verify) for name, command in commands.items()]
        ours = Contender("ingest-layer", save_job(folder, reader, MARIADB.writer("copied")), verify)
        compare(f"{work} → MariaDB, {rows:,} rows", folder, runs, [ours, *peers])


def postgres(folder: Path, rows: int, runs: int) -> None:
    rows //= 3
    dump_orders(folder, rows)
    columns = ", ".join(f"{name} {kind}" for name, kind in ORDER_COLUMNS.items()).replace("string", 'text COLLATE "C"')
    POSTGRES.sql(f"DROP TABLE IF EXISTS copied; CREATE TABLE copied ({columns}, PRIMARY KEY (id))")
    verify = holds_orders(POSTGRES, rows)
    insert = f"CALL postgres_execute('db', 'TRUNCATE copied'); INSERT INTO db.copied FROM {read_text('orders.tsv')}"
    copy = f"{POSTGRES.client} --single-transaction -c 'TRUNCATE copied' -c '\\copy copied FROM orders.tsv'"
    contenders = [
        Contender("ingest-layer", save_job(folder, file_reader("orders.tsv"), POSTGRES.writer("copied")), verify),
        Contender("DuckDB", by_duckdb(POSTGRES, insert), verify),
        Contender("psql \\copy", ["sh", "-c", copy], verify),
    ]
    compare(f"Text → PostgreSQL, {rows:,} rows", folder, runs, contenders)
    POSTGRES.sql("VACUUM ANALYZE copied")
    to_parquet(f"PostgreSQL → Parquet, {rows:,} rows", folder, runs, (POSTGRES, "copied"), ORDER_COLUMNS, ORDER_SUMS)


LOADS = [mariadb_to_parquet, ten_times_the_rows, wide_table, long_values, mariadb_to_gzip, into_mariadb, postgres]
