"""The shop's pipeline, against figures worked out here from the source's rows."""

import gzip
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

DAYS = ["2024-01-15", "2024-01-16", "2024-01-17"]
PIPELINE = [
    "ingest-layer ods --jobs 2",
    "quality-check quality-rules/ods",
    "ingest-layer dwd dws ads",
    "quality-check quality-rules/ads",
    "ingest-layer export",
]


@pytest.fixture(params=["sqlite", "mariadb"])
def source(request, shop):
    if request.param == "mariadb":
        connection, url, shop.env["SHOP_PASSWORD"] = request.getfixturevalue("mariadb")
        shop.edit("dwtasks.yaml", "jdbc:sqlite:var/shop.db", url)
    shop.run("dwtasks generate --orders 2000 --seed 7")
    return connection if request.param == "mariadb" else shop.sqlite("shop.db")


def rows(connection, table):
    """As text, which is the same from both servers except for a decimal's trailing zeros."""
    cursor = connection.cursor()
    cursor.execute(f"SELECT * FROM {table}")
    names = [column[0] for column in cursor.description]
    return [
        {name: None if cell is None else str(cell) for name, cell in zip(names, row, strict=True)} for row in cursor
    ]


def run_day(shop, day):
    for step in PIPELINE:
        assert shop.run(f"{step} --date {day}")["status"] == "ok"


def expected_dashboard(source, day):
    """GMV comes from the orders' own totals, where the pipeline sums their lines."""
    users = [user for user in rows(source, "user_info") if user["create_time"][:10] <= day]
    orders = [order for order in rows(source, "order_info") if order["create_time"].startswith(day)]
    reports = [report for report in rows(source, "payment_info") if report["payment_time"].startswith(day)]
    successes = [report for report in reports if report["payment_status"] == "SUCCESS"]
    payments = {report["trade_no"]: report for report in successes}.values()
    assert len(reports) > len(successes) > len(payments) > 0, "the day has failed and repeated payments"
    gmv = sum(Decimal(order["total_amount"]) for order in orders)
    return {
        "total_users": len(users),
        "new_users": sum(user["create_time"].startswith(day) for user in users),
        "order_count": len(orders),
        "buyer_count": len({order["user_id"] for order in orders}),
        "gmv": gmv,
        "avg_order_amount": (gmv / len(orders)).quantize(Decimal("0.01"), ROUND_HALF_UP),
        "payment_count": len(payments),
        "payer_count": len({payment["user_id"] for payment in payments}),
        "paid_amount": sum(Decimal(payment["amount"]) for payment in payments),
    }


def exported(shop):
    dashboard = rows(shop.sqlite("report.db"), "daily_dashboard")
    return {row["dt"]: {name: Decimal(cell) for name, cell in row.items() if name != "dt"} for row in dashboard}


def table(shop, name):
    database, name = name.split(".")
    return ds.dataset(shop.folder / f"var/warehouse/{database}.db/{name}", partitioning="hive").to_table()


def in_utc(text):
    """INT96 holds an instant, and the shop is in Shanghai."""
    return datetime.fromisoformat(text) - timedelta(hours=8)


def test_the_dashboard_equals_the_sources_figures(shop, source):
    for day in DAYS:
        run_day(shop, day)
    expected = {day: expected_dashboard(source, day) for day in DAYS}
    assert exported(shop) == expected
    assert {row.pop("dt"): row for row in table(shop, "ads.ads_daily_dashboard").to_pylist()} == expected


def test_pyarrow_reads_the_sources_values_from_the_partitions(shop, source):
    shop.run(f"ingest-layer ods --date {DAYS[0]}")
    users, orders = table(shop, "ods.ods_user_info"), table(shop, "ods.ods_order_info")
    assert users.schema.field("birthday").type == pa.date32()
    assert orders.schema.field("total_amount").type == pa.decimal128(16, 2)
    assert orders.schema.field("create_time").type == pa.timestamp("ns")
    readers = {int: int, str: str, Decimal: Decimal, date: date.fromisoformat, datetime: in_utc}
    for loaded, name in [(users, "user_info"), (orders, "order_info")]:
        expected = {int(row["id"]): row for row in rows(source, name) if row["create_time"][:10] <= DAYS[0]}
        assert sorted(loaded["id"].to_pylist()) == sorted(expected)
        for row in loaded.drop_columns("dt").to_pylist():
            assert row == {key: text and readers[type(row[key])](text) for key, text in expected[row["id"]].items()}


def test_running_a_date_twice_gives_the_same_tables(shop, source):
    def contents():
        found = {}
        for file in (shop.folder / "var/warehouse").glob("*.db/*/dt=*/*"):
            is_text = file.suffix == ".gz"
            lines = gzip.decompress(file.read_bytes()).splitlines() if is_text else pq.read_table(file).to_pylist()
            found.setdefault(file.parent, []).extend(map(str, lines))
        return {folder: sorted(lines) for folder, lines in found.items()}, exported(shop)

    run_day(shop, DAYS[0])
    first = contents()
    run_day(shop, DAYS[0])
    assert len(first[0]) == 11
    assert contents() == first


def test_the_gate_catches_a_join_that_multiplies_rows(shop):
    shop.run("dwtasks generate")
    join = "JOIN ods.ods_payment_info m ON m.order_id = o.id\nLEFT JOIN"
    shop.edit("layer-sql/dwd/dwd_order_line.sql", "LEFT JOIN", join)
    shop.run(f"ingest-layer ods dwd dws ads --date {DAYS[0]}")
    assert "GMV equals" in shop.run(f"quality-check quality-rules/ads --date {DAYS[0]}", code=3)["error"]["message"]


@pytest.mark.parametrize("int96", [False, True])
def test_another_writers_parquet_is_read_by_name_and_in_the_projects_zone(shop, int96):
    shop.run("dwtasks sql -e 'CREATE TABLE t (id BIGINT, added STRING, at TIMESTAMP) STORED AS PARQUET'")
    instant = pa.array([datetime(2024, 1, 14, 16, 30)], pa.timestamp("ms", "UTC"))
    theirs = pa.table({"At": instant, "unused": [[1]], "ID": pa.array([7], pa.int32())})
    pq.write_table(theirs, shop.folder / "var/warehouse/t/000000_0", use_deprecated_int96_timestamps=int96)
    query = "SELECT * FROM t WHERE id = 7 AND added IS NULL AND at = '2024-01-15 00:30:00'"
    assert shop.run(f'dwtasks sql -e "{query}"')["summary"]["rows"] == 1


def test_a_whole_day_does_not_go_into_one_hours_folder(shop):
    shop.run("dwtasks generate")
    error = shop.run("ingest-layer layer-sql/hourly datax-jobs/hourly --date 2024-01-15", code=2)["error"]
    assert "2024-01-15T10" in error["hint"] and not list(shop.folder.glob("var/**/hour=*"))
    hours = "ingest-layer datax-jobs/hourly --from 2024-01-15T00 --to 2024-01-15T23"
    query = "SELECT count(*) FROM payment_info WHERE date(payment_time) = '2024-01-15'"
    assert (shop.run(hours)["summary"]["rows_written"],) == shop.sqlite("shop.db").execute(query).fetchone()
