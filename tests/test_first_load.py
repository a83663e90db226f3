"""`--first-load`, against the source's own counts."""

import pyarrow.parquet
import pytest

LOAD = "ingest-layer layer-sql/ods datax-jobs/ods/order_detail.json --first-load --date"


@pytest.fixture
def orders(shop):
    shop.run("dwtasks generate --from 2024-01-12 --days 5")
    return shop


def loaded(shop):
    table = shop.folder / "var/warehouse/ods.db/ods_order_detail"
    return {
        folder.name[3:]: pyarrow.parquet.read_table(folder, columns=["id"]).num_rows for folder in table.glob("dt=*")
    }


def count(shop, condition):
    return (
        shop.sqlite("shop.db")
        .execute(f"SELECT count(*) FROM order_detail WHERE date(create_time) {condition}")
        .fetchone()[0]
    )


def test_older_rows_are_loaded_once_into_the_date_before(orders):
    for date in ("2024-01-15", "2024-01-15", "2024-01-16"):
        orders.run(f"{LOAD} {date}")
    expected = {"2024-01-14": count(orders, "< '2024-01-15'")}
    assert loaded(orders) == expected | {day: count(orders, f"= '{day}'") for day in ("2024-01-15", "2024-01-16")}


def test_a_job_that_has_run_before_gets_no_first_load_after_a_gap(orders):
    orders.run("ingest-layer ods --date 2024-01-12")
    orders.run(f"{LOAD} 2024-01-15")
    assert loaded(orders).keys() == {"2024-01-12", "2024-01-15"}


def test_a_first_load_that_failed_is_done_by_the_next_run(orders):
    source = orders.sqlite("shop.db")
    source.execute("UPDATE order_detail SET order_id = 'none' WHERE id = (SELECT min(id) FROM order_detail)")
    orders.run(f"{LOAD} 2024-01-15", code=3)
    source.execute("UPDATE order_detail SET order_id = 1 WHERE order_id = 'none'")
    orders.run(f"{LOAD} 2024-01-15")
    assert sum(loaded(orders).values()) == count(orders, "<= '2024-01-15'")


def test_a_backfill_has_one_first_load(orders):
    orders.run(LOAD.replace("--date", "--from 2024-01-14 --to 2024-01-16"))
    assert sum(loaded(orders).values()) == count(orders, "<= '2024-01-16'") and len(loaded(orders)) == 4


@pytest.mark.parametrize("again", [LOAD, "ingest-layer ods --date"])
def test_running_the_first_loads_date_again_keeps_the_older_rows(orders, again):
    orders.run(f"{LOAD} 2024-01-15")
    orders.run(f"{again} 2024-01-14")
    assert sum(loaded(orders).values()) == count(orders, "<= '2024-01-15'")
