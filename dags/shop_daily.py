"""The shop's day. It needs a pool: `airflow pools set shop_source 2 "Reads of the shop's database"`."""

from dwtasks_airflow import DwTask, TaskGroup, project_dag

# The higher starts first when the pool is full.
ODS_TABLES = {"order_detail": 50, "order_info": 40, "payment_info": 30, "user_info": 20, "product_info": 10}

with project_dag("shop_daily", schedule="0 2 * * *", tags=["shop"]):
    check_environment = DwTask(task_id="check_environment", bash_command='dwtasks doctor --date "$DATE" --alert')

    with TaskGroup("ods") as ods:
        create = DwTask(task_id="create_tables", bash_command='ingest-layer layer-sql/ods --date "$DATE"')
        gate = DwTask(task_id="gate", bash_command='quality-check quality-rules/ods --date "$DATE"')
        for table, priority in ODS_TABLES.items():
            load = DwTask(
                task_id=table,
                bash_command='ingest-layer "$JOB" --date "$DATE" --first-load',
                env={"JOB": f"datax-jobs/ods/{table}.json"},
                pool="shop_source",
                priority_weight=priority,
                weight_rule="absolute",
            )
            create >> load >> gate

    with TaskGroup("warehouse") as warehouse:
        dwd, dws, ads = (
            DwTask(task_id=layer, bash_command='ingest-layer "$LAYER" --date "$DATE"', env={"LAYER": layer})
            for layer in ("dwd", "dws", "ads")
        )
        dwd >> dws >> ads >> DwTask(task_id="gate", bash_command='quality-check quality-rules/ads --date "$DATE"')

    export = DwTask(task_id="export", bash_command='ingest-layer export --date "$DATE"')
    # A channel that is down, or not set up yet, does not spoil a good run.
    announce = DwTask(
        task_id="announce",
        bash_command='notify --level P3 --task shop_daily --type done --date "$DATE" --message "$TEXT"'
        " --exit-zero-on 2,4,5",
        env={"TEXT": "{{ ti.xcom_pull(task_ids='export')['summary']['rows_written'] }} rows exported"},
    )

    check_environment >> ods >> warehouse >> export >> announce
