"""The files that a load writes, read by pyarrow and by real Hive, and pyarrow's read by a load."""

import os
import random
import subprocess
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest

TYPES = {"id": "bigint", "n": "int", "d": "double", "b": "boolean", "s": "string", "e": "date", "t": "timestamp"}
TYPES |= {"m": "decimal(22,2)", "y": "tinyint"}
SOURCE = {"defaultFS": "file:///", "path": "in", "column": ["*"]}


def load(project, source, folder, types, zone="UTC", **style):
    (project.folder / "dwtasks.yaml").write_text(f"timezone: {zone}")
    columns = [{"name": name, "type": kind} for name, kind in types.items()]
    writer = {"defaultFS": "file:///", "path": folder, "fileName": "data", "writeMode": "truncate", "column": columns}
    project.save_job(("hdfsreader", {**SOURCE, **source}), ("hdfswriter", {**writer, **style}))
    project.run("ingest-layer job.json --date 2024-01-15")
    return sorted((project.folder / folder).glob("data*"))


@pytest.mark.parametrize(("theirs", "ours"), [("orc", "parquet"), ("parquet", "orc"), ("orc", "orc")])
def test_random_values_come_through_unchanged(project, theirs, ours):
    dice, first_time = random.Random(1), datetime(1970 if theirs == "orc" else 1950, 1, 1)
    makers = {
        "id": lambda: dice.choice([-(2**63), 2**63 - 1, 7, dice.getrandbits(dice.randrange(1, 63))]),
        "n": lambda: dice.randrange(-3, 300),
        "d": lambda: dice.uniform(-1, 1) * 10 ** dice.randrange(-30, 30),
        "b": lambda: dice.random() < 0.5,
        "s": lambda: "张😀\n" * dice.randrange(4) + dice.randbytes(dice.randrange(9)).hex(),
        "e": lambda: date(1900, 1, 1) + timedelta(dice.randrange(80_000)),
        "t": lambda: first_time + timedelta(microseconds=round(dice.randrange(3 * 10**15), -dice.randrange(7))),
        "m": lambda: Decimal(dice.randrange(-(10**22) + 1, 10**22) // 10 ** dice.randrange(22)) / 100,
        "y": lambda: dice.choice([-128, 0, 0, 0, 127]),
    }
    values = {name: [make() if dice.random() < 0.9 else None for _ in range(400_000)] for name, make in makers.items()}
    narrow = {"n": pa.int32(), "y": pa.int8(), "m": pa.decimal128(22, 2)}
    table = pa.table({name: pa.array(column, narrow.get(name)) for name, column in values.items()})
    if theirs == "orc":
        orc.write_table(table, project.folder / "in", compression="zlib", stripe_size=1 << 20)
    else:
        pq.write_table(table, project.folder / "in", row_group_size=40_000)
    files = load(project, {"fileType": theirs}, "out", TYPES, fileType=ours, compress="snappy")
    found = pa.concat_tables(map(orc.read_table if ours == "orc" else pq.read_table, files)).cast(table.schema)
    order = [(name, "ascending") for name in TYPES]
    assert found.sort_by(order).equals(table.sort_by(order))
    if ours == "orc":
        again = load(project, {"fileType": "orc", "path": "out"}, "again", TYPES, fileType="parquet")
        assert (
            pa.concat_tables(map(pq.read_table, again)).cast(table.schema).sort_by(order).equals(table.sort_by(order))
        )


def test_a_time_that_pyarrow_writes_outside_the_format_is_not_read_as_another(project):
    orc.write_table(pa.table({"t": [datetime(1960, 1, 1, microsecond=123_000)]}), project.folder / "in")
    project.save_job(("hdfsreader", {**SOURCE, "fileType": "orc"}), ("streamwriter", {}))
    assert "before 1970" in project.run("ingest-layer job.json --date 2024-01-15", 3)["error"]["message"]


@pytest.mark.slow
def test_real_hive_reads_each_format(project):
    rows = [
        "-9223372036854775808|-1|0.1|true|张三,😀|1949-10-01|1960-06-07 08:09:10.123456|12345678901234567890.12|-128",
        "2|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL",
        "3|7|1.0E20|false||2024-02-29|2024-01-15 00:30:00|-0.01|127",
    ]
    (project.folder / "in").write_text("\n".join(rows))
    delimited = "ROW FORMAT DELIMITED FIELDS TERMINATED BY"
    formats = [
        *(({"fileType": "text", "compress": codec}, f"{delimited} ';'") for codec in ["gzip", "bzip2"]),
        ({"fileType": "text", "fieldDelimiter": ",", "onDelimiter": "escape"}, rf"{delimited} ',' ESCAPED BY '\\'"),
        *(({"fileType": "orc", "compress": codec}, "STORED AS ORC") for codec in ["none", "snappy"]),
        *(({"fileType": "parquet", "compress": codec}, "STORED AS PARQUET") for codec in ["snappy", "gzip"]),
    ]
    cases = []
    for number, (style, storage) in enumerate(formats):
        types = TYPES
        source = {"fileType": "text", "fieldDelimiter": "|", "nullFormat": "NULL"}
        style = {"fieldDelimiter": ";", "nullFormat": "\\N", **style}
        load(project, source, f"t{number}", types, "Asia/Shanghai", **style)
        columns = ", ".join(f"{name} {kind}" for name, kind in types.items())
        cases += [
            f"CREATE EXTERNAL TABLE t{number} ({columns}) {storage} LOCATION 'file://{project.folder}/t{number}'",
            f"SELECT * FROM t{number} WHERE id < 9 AND (n > -5 OR s IS NULL)",
        ]
    file = project.folder / "cases.tsv"
    file.write_text("\n".join(cases))
    script = Path(__file__).parent.parent / "scripts/hive-answers"
    subprocess.run([script, file], env={**os.environ, "HIVE_TZ": "Asia/Shanghai"}, check=True)
    answers = [line.split("\t")[-1] for line in file.read_text().splitlines()[1::2]]
    assert answers == [f"[{' ; '.join(rows)}]"] * len(formats)
