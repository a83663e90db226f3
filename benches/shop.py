"""Each step of the shop's day, on SQLite. These have no peer beside them."""

from pathlib import Path

from timing import Contender, compare, run_once

DATED = [
    "ingest-layer ods --jobs 2",
    "quality-check quality-rules/ods",
    "ingest-layer dwd dws ads",
    "quality-check quality-rules/ads",
    "ingest-layer export",
    "asset-sensor check orders_ready",
]
UNDATED = ["classify", "tag apply", "lineage graph"]


def shop(folder: Path, rows: int, runs: int) -> None:
    run_once(["dwtasks", "init"], folder)
    steps = [Contender(f"`{step}`", [*step.split(), "--date", "2024-01-15"]) for step in DATED]
    steps += [Contender(f"`{step}`", step.split()) for step in UNDATED]
    for orders in (1000, rows // 6):
        run_once(["dwtasks", "generate", "--replace", "--days", "1", "--orders", str(orders)], folder)
        compare(f"The shop, {orders:,} orders", folder, runs, steps)
