"""The warehouse's daily health check, and then its labels, as an Airflow DAG."""

from dwtasks_airflow import DwTask, project_dag

with project_dag("shop_governance", schedule="0 6 * * *", tags=["shop"]):
    health = DwTask(task_id="health", bash_command='dwtasks doctor --date "$DATE" --alert')
    classify = DwTask(task_id="classify", bash_command="classify")
    health >> classify >> DwTask(task_id="tag", bash_command="tag apply")
