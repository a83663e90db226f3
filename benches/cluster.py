"""HiveServer2 beside beeline and PyHive, and the shop on Spark beside the embedded engine."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from timing import Contender, compare, run_once

HERE = Path(__file__).resolve().parent
TOOLS = Path(os.environ["DWTASKS_TOOLS"])
COLUMNS = """id, CAST(id % 100000 AS int) AS user_id, CAST(id * 7 % 99991 / 100 AS decimal(16,2)) AS amount,
    IF(id % 5 = 0, NULL, id / 3) AS score, md5(CAST(id AS string)) AS trade_no,
    concat('北京市朝阳区', id % 997) AS address,
    CAST(from_unixtime(1705248000 + id % 86400) AS timestamp) AS created"""
SHOP_STEPS = ["quality-check quality-rules/ods", "ingest-layer dwd dws ads"]


def servers() -> dict[str, tuple[str, list[str | Path]]]:
    """Each one's URL, and the beeline that comes with it."""
    ports = dict(line.split() for line in Path(os.environ["DWTASKS_TEST_HIVE"], "ports").read_text().splitlines())
    java: list[str | Path] = [TOOLS / "jdk8/bin/java", "-Dfile.encoding=UTF-8", "-classpath", f"{TOOLS}/hive/*"]
    return {
        "Spark": (os.environ["DWTASKS_TEST_SPARK"], [Path(os.environ["SPARK_HOME"], "bin/beeline")]),
        "Hive": (f"hive2://etl@127.0.0.1:{ports['binary-none']}", [*java, "org.apache.hive.beeline.BeeLine"]),
    }


def printed_sum(file: Path, expected: int) -> Callable[[], None]:
    def verify() -> None:
        firsts = (line.split("\t")[0].rpartition("> ")[2].strip() for line in file.read_text().splitlines())
        assert sum(int(first) for first in firsts if first.isdigit()) == expected

    return verify


def clients(folder: Path, url: str, beeline: list[str | Path], query: str, expected: int) -> list[Contender]:
    place = urlsplit(url)
    jdbc = ["-u", f"jdbc:hive2://{place.hostname}:{place.port}/;fetchSize=10000", "-n", str(place.username)]
    style = ["--silent=true", "--showHeader=false", "--outputformat=tsv2", "--incremental=true"]
    commands: dict[str, list[str | Path]] = {
        "ingest-layer hive": ["ingest-layer", "hive", "-S", "-e", query],
        "beeline": [*beeline, *jdbc, *style, "-e", query],
        "PyHive": [sys.executable, HERE / "pyhive_query.py", url, query],
    }
    verify = printed_sum(folder / "rows", expected)
    return [
        Contender(name, ["sh", "-c", f"exec {shlex.join(map(str, command))} </dev/null >rows"], verify)
        for name, command in commands.items()
    ]


def hiveserver(folder: Path, rows: int, runs: int) -> None:
    rows //= 3
    for name, (url, beeline) in servers().items():
        (folder / "dwtasks.yaml").write_text(f"timezone: Asia/Shanghai\nconnections: {{ hive: {{ url: '{url}' }} }}")
        numbers = (
            f"SELECT CAST(pos AS bigint) AS id FROM (SELECT posexplode(split(space({rows - 1}), ' ')) AS (pos, x)) p"
        )
        fill = (
            f"DROP TABLE IF EXISTS fetched; CREATE TABLE fetched STORED AS ORC AS SELECT {COLUMNS} FROM ({numbers}) n"
        )
        run_once(["ingest-layer", "hive", "-e", fill], folder)
        compare(f"`SELECT 1` on {name}", folder, runs, clients(folder, url, beeline, "SELECT 1", 1))
        contenders = clients(folder, url, beeline, "SELECT * FROM fetched", rows * (rows - 1) // 2)
        compare(f"{rows:,} rows from {name}", folder, runs, contenders)


def crossover(folder: Path, rows: int, runs: int) -> None:
    run_once(["dwtasks", "init"], folder)
    embedded = (folder / "dwtasks.yaml").read_text()
    (folder / "spark.yaml").write_text(embedded.replace("file:var/warehouse", os.environ["DWTASKS_TEST_SPARK"]))
    projects = {"embedded": "dwtasks.yaml", "Spark": "spark.yaml"}
    for orders in (1000, rows // 6, rows * 5 // 3):
        run_once(["dwtasks", "generate", "--replace", "--days", "1", "--orders", str(orders)], folder)
        flags = {name: ["--date", "2024-01-15", "--project", file] for name, file in projects.items()}
        for given in flags.values():
            run_once(["ingest-layer", "ods", "--force", *given], folder)
        for step in SHOP_STEPS:
            contenders = [Contender(name, [*step.split(), *given]) for name, given in flags.items()]
            compare(f"`{step}`, {orders:,} orders", folder, runs, contenders)
