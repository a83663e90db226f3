"""Loads beside their peers."""

import json
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import pymysql
from timing import Contender, compare

HERE = Path(__file__).resolve().parent
ORDER_COLUMNS = {
    "id": "bigint",
    **dict.fromkeys(["user_id", "province_id", "items", "coupon_id"], "int"),
    **dict.fromkeys(["amount", "discount"], "decimal(16,2)"),
    **dict.fromkeys(["trade_no", "consignee", "address"], "string"),
    **dict.fromkeys(["created", "paid"], "timestamp"),
}
CHECKSUM = "SELECT count(*), sum(id), sum(amount), count(discount), max(address), max(paid) FROM"


def mariadb_to_parquet(folder: Path, rows: int, runs: int) -> None:
    url = urlsplit(os.environ["DWTASKS_TEST_MYSQL"])
    server = pymysql.connect(
        host=url.hostname, port=url.port, user=url.username, password=url.password, autocommit=True
    )
    cursor = server.cursor()
    cursor.execute("CREATE DATABASE IF NOT EXISTS bench COLLATE utf8mb4_bin")
    server.select_db("bench")
    for size in (1000, rows):
        table = f"orders_{size}"
        cursor.execute((HERE / "orders.sql").read_text().format(table=table, rows=size))
        cursor.execute(f"{CHECKSUM} {table}")
        expected = cursor.fetchone()

        def check(files: str, expected: object = expected) -> None:
            assert duckdb.sql(f"{CHECKSUM} read_parquet('{folder / files}')").fetchall() == [expected]

        connection = {"jdbcUrl": [f"jdbc:mysql://{url.hostname}:{url.port}/bench"], "table": [table]}
        reader = {"username": url.username, "password": url.password, "column": ["*"], "splitPk": "id"}
        writer = {"defaultFS": "file:///", "path": "ours", "fileName": "orders", "writeMode": "truncate"}
        columns = [{"name": name, "type": kind} for name, kind in ORDER_COLUMNS.items()]
        content = {
            "reader": {"name": "mysqlreader", "parameter": {**reader, "connection": [connection]}},
            "writer": {
                "name": "hdfswriter",
                "parameter": {**writer, "fileType": "parquet", "compress": "snappy", "column": columns},
            },
        }
        (folder / "job.json").write_text(
            json.dumps({"job": {"setting": {"speed": {"channel": 2}}, "content": [content]}})
        )
        (folder / "dwtasks.yaml").write_text("timezone: Asia/Shanghai")
        peer = [sys.executable, str(HERE / "connectorx_load.py"), f"{url.geturl()}/bench", f"SELECT * FROM {table}"]
        contenders = [
            Contender("ingest-layer", ["ingest-layer", "job.json", "--date", "2024-01-15"], lambda: check("ours/*")),
            Contender("ConnectorX", [*peer, "2" if size > 1000 else "1", "theirs"], lambda: check("theirs")),
        ]
        compare(f"MariaDB → Parquet, {size:,} rows", folder, runs, contenders)
