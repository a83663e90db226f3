"""The payments of the last whole hour, as an Airflow DAG."""

from dwtasks_airflow import DwTask, project_dag

# With `catchup`, an hour that was missed while Airflow was down would be loaded too; set `start_date` with it.
with project_dag("shop_hourly", schedule="5 * * * *", tags=["shop"], default_args={"period": "hour"}):
    load = DwTask(
        task_id="load",
        bash_command='ingest-layer layer-sql/hourly datax-jobs/hourly --date "$DATE"',
        pool="shop_source",
    )
    load >> DwTask(task_id="gate", bash_command='quality-check quality-rules/hourly --date "$DATE"')
