"""The shop's daily pipeline, as plain BashOperators. It runs on Airflow 2 and 3.

The executables must be on the workers' PATH. A task that fails sends its own alert, so no callback is needed.
"""

import os
from datetime import datetime, timedelta
from pathlib import Path

import pendulum
from airflow import __version__ as airflow_version

if airflow_version.startswith("2."):
    from airflow import DAG
    from airflow.operators.bash import BashOperator
else:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG

PROJECT = os.environ.get("DWTASKS_PROJECT", str(Path(__file__).resolve().parent.parent / "dwtasks.yaml"))
TIME_ZONE = "Asia/Shanghai"


def day_before(moment: datetime) -> str:
    """The business date of a run. Airflow's own `ds` is a UTC date, and differs between versions 2 and 3."""
    return pendulum.instance(moment).in_timezone(TIME_ZONE).subtract(days=1).to_date_string()


def step(task_id: str, command: str, retries: int = 0, **values: str) -> BashOperator:
    """Values reach the command through its environment, so the shell never reads them as code."""
    date = "{{ day_before(data_interval_end | default(none) or dag_run.run_after) }}"
    return BashOperator(
        task_id=task_id,
        bash_command=command,
        env={"DWTASKS_PROJECT": PROJECT, "DATE": date, "TRIES": str(retries + 1), **values},
        append_env=True,
        retries=retries,
        retry_delay=timedelta(minutes=5),
    )


with DAG(
    dag_id="shop_daily",
    schedule="0 2 * * *",
    start_date=pendulum.datetime(2024, 1, 1, tz=TIME_ZONE),
    catchup=False,
    max_active_runs=1,
    user_defined_macros={"day_before": day_before},
):
    # Only the steps that reach another system are retried. A second try would not mend bad data.
    load = step("load_ods", 'ingest-layer ods --date "$DATE" --jobs 2 --max-tries "$TRIES"', retries=2)
    check_ods = step("check_ods", 'quality-check quality-rules/ods --date "$DATE"')
    dwd, dws, ads = (step(f"build_{layer}", f'ingest-layer {layer} --date "$DATE"') for layer in ("dwd", "dws", "ads"))
    check_ads = step("check_ads", 'quality-check quality-rules/ads --date "$DATE"')
    export = step("export", 'ingest-layer export --date "$DATE" --max-tries "$TRIES"', retries=2)
    classify = step("classify", "classify")
    tag = step("tag", "tag apply")
    # A task's result line is its XCom value.
    report = step("report", 'echo "exported: $RESULT"', RESULT="{{ ti.xcom_pull(task_ids='export') }}")

    load >> check_ods >> dwd >> dws >> ads >> check_ads >> export >> report
    ads >> classify >> tag
