"""The benchmarks' databases, and the parts of jobs that name them."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

Plugin = dict[str, object]


@dataclass
class Server:
    variable: str
    scheme: str
    database: str

    @property
    def url(self) -> str:
        return f"{os.environ[self.variable]}/{self.database}"

    @property
    def login(self) -> str:
        """The arguments of the server's own programs."""
        url = urlsplit(self.url)
        if self.scheme == "postgresql":
            return f"--no-psqlrc --quiet --no-align --tuples-only --field-separator '\t' '{self.url}?sslmode=disable'"
        place = f"-h {url.hostname} -P {url.port} -u {url.username} -p{url.password}"
        return f"--no-defaults --default-character-set=utf8mb4 {place} {self.database}"

    @property
    def client(self) -> str:
        if self.scheme == "postgresql":
            return f"psql {self.login} --set ON_ERROR_STOP=1"
        return f"mariadb {self.login} --batch --quick --skip-column-names --local-infile"

    def sql(self, statements: str) -> str:
        return subprocess.check_output(self.client, shell=True, input=statements, text=True).strip()

    def plugin(self, side: str, tables: list[str], **more: object) -> Plugin:
        url = urlsplit(self.url)
        plain = "?sslmode=disable" if self.scheme == "postgresql" else ""
        jdbc = f"jdbc:{self.scheme}://{url.hostname}:{url.port}/{self.database}{plain}"
        connection = {"jdbcUrl": [jdbc] if side == "reader" else jdbc, "table": tables}
        login = {"username": url.username, "password": url.password}
        return {"name": self.scheme + side, "parameter": {**login, "column": ["*"], "connection": [connection], **more}}

    def reader(self, *tables: str) -> Plugin:
        return self.plugin("reader", list(tables), splitPk="id")

    def writer(self, table: str) -> Plugin:
        return self.plugin("writer", [table], preSql=[f"TRUNCATE TABLE {table}"])


MARIADB = Server("DWTASKS_TEST_MYSQL", "mysql", "bench")
POSTGRES = Server("DWTASKS_TEST_POSTGRES", "postgresql", "postgres")


def file_reader(path: str) -> Plugin:
    style = {"fileType": "text", "fieldDelimiter": "\t", "nullFormat": "\\N", "column": ["*"]}
    return {"name": "hdfsreader", "parameter": {"defaultFS": "file:///", "path": path, **style}}


def file_writer(columns: dict[str, str], **style: str) -> Plugin:
    """Replaces the files of the folder `ours`."""
    place = {"defaultFS": "file:///", "path": "ours", "fileName": "data", "writeMode": "truncate"}
    listed = [{"name": name, "type": kind} for name, kind in columns.items()]
    return {"name": "hdfswriter", "parameter": {**place, **style, "column": listed}}


def save_job(folder: Path, reader: Plugin, writer: Plugin) -> list[str]:
    """Gives the command that runs it."""
    job = {"setting": {"speed": {"channel": 2}}, "content": [{"reader": reader, "writer": writer}]}
    (folder / "job.json").write_text(json.dumps({"job": job}))
    (folder / "dwtasks.yaml").write_text("timezone: Asia/Shanghai")
    return ["ingest-layer", "job.json", "--date", "2024-01-15"]
