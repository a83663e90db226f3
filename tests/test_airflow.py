"""The shop's DAG on real Airflow."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


def airflow(environment, *arguments):
    return subprocess.run(
        ["airflow", *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.fixture(scope="module", params=["airflow2", "airflow3"])
def installation(request, tmp_path_factory):
    environment = {
        "PATH": f"{Path(os.environ['DWTASKS_TOOLS']) / request.param / 'bin'}:{os.environ['PATH']}",
        "AIRFLOW_HOME": str(tmp_path_factory.mktemp(request.param)),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "DO_NOT_TRACK": "1",
    }
    migrated = airflow(environment, "db", "migrate")
    assert migrated.returncode == 0, migrated.stdout
    return environment


@pytest.fixture
def run_dag(installation, shop):
    """Runs at 02:00 in Shanghai on January 16th, which is still the 15th in UTC."""
    shop.run("dwtasks generate")
    home = shutil.copytree(
        installation["AIRFLOW_HOME"], shop.folder / "airflow", ignore=shutil.ignore_patterns("*.cfg")
    )
    environment = installation | {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__DAGS_FOLDER": str(shop.folder / "dags")}
    return lambda: airflow(environment, "dags", "test", "shop_daily", "2024-01-16T02:00:00+08:00")


def test_the_dag_runs_and_a_result_arrives_in_xcom(shop, run_dag):
    ran = run_dag()
    assert ran.returncode == 0, ran.stdout
    result, _ = json.JSONDecoder().raw_decode(re.search(r"exported: (\{.*)", ran.stdout)[1])
    assert (result["task"], result["date"], result["summary"]["rows_written"]) == ("ingest-layer", "2024-01-15", 1)
    assert shop.sqlite("report.db").execute("SELECT dt FROM daily_dashboard").fetchall() == [("2024-01-15",)]
    keys = shop.sqlite("state.db").execute("SELECT count(DISTINCT run_key) FROM dwtasks_runs WHERE status = 'ok'")
    assert keys.fetchone() == (9,), "each task has a run key from Airflow"


def test_a_failed_gate_stops_the_dag(shop, run_dag):
    shop.sqlite("shop.db").execute("UPDATE order_info SET total_amount = -1 WHERE id = 1")
    ran = run_dag()
    assert ran.returncode == 1 and "exit code 3" in ran.stdout, ran.stdout
    assert not (shop.folder / "var/warehouse/dwd.db").exists()
