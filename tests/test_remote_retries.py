"""A statement on a server, when its task is stopped, killed or cut off."""

import signal
import time

import pytest
from warehouses import SPARK_AND_HIVE, cut_after, on

RUN = "ingest-layer load.sql --date 2024-01-15"
SECONDS = 6
SERVERS = [*SPARK_AND_HIVE, "postgres", "mariadb"]
PAUSE = {"postgres": f"pg_sleep({SECONDS}) IS NULL", "mariadb": f"sleep({SECONDS}) = 9"}


def prepare(project, warehouse, verb="INSERT INTO", is_slow=True):
    """A script that puts one row into `t`."""
    storage = "STORED AS PARQUET" * (warehouse.kind not in PAUSE)
    warehouse.sql(
        f"CREATE TABLE t (id INT) {storage}", f"CREATE TABLE one (id INT) {storage}", "INSERT INTO one VALUES (1)"
    )
    pause = PAUSE.get(warehouse.kind, f"reflect('java.lang.Thread', 'sleep', id * {SECONDS}000L) = 'x'")
    value = f"CASE WHEN {pause} THEN 0 ELSE id END" if is_slow else "id"
    clearing = "TRUNCATE TABLE t;\n" * (verb != "INSERT INTO")
    project.write("load.sql", f"{clearing}INSERT INTO t SELECT {value} FROM one")


def count(warehouse):
    refresh = ["REFRESH TABLE t"] * (warehouse.kind == "spark")
    return len(warehouse.sql(*refresh, "SELECT id FROM t"))


def started(project, command, writes=1):
    """Returns once the script's last write is running on the server."""
    process, query = project.start(command), "SELECT count(*) FROM dwtasks_statements WHERE operation <> ''"
    for _ in range(300):
        time.sleep(0.1)
        assert process.poll() is None, process.communicate()
        if list(project.folder.glob("var/state.db")):
            with project.sqlite("state.db") as state:
                has_table = state.execute("SELECT 1 FROM sqlite_master WHERE name = 'dwtasks_backfills'").fetchone()
                if has_table and state.execute(query).fetchone() == (writes,):
                    time.sleep(1.5)
                    return process
    raise AssertionError("the statement was never sent")


@on(*SERVERS)
def test_sigterm_cancels_the_statement_on_the_server(project, warehouse):
    prepare(project, warehouse)
    process = started(project, RUN)
    process.terminate()
    assert process.wait() == 143
    time.sleep(SECONDS + 2)
    assert count(warehouse) == 0
    _, log = project.streams(f"{RUN} --force")
    assert count(warehouse) == 1
    assert warehouse.kind != "hive" or "server: " in log


@on("spark")
def test_a_timeout_cancels_it_too(project, warehouse):
    prepare(project, warehouse, verb="TRUNCATE")
    project.run(f"{RUN} --timeout 3s", 5)
    time.sleep(SECONDS + 2)
    assert count(warehouse) == 0


@on(*SERVERS)
def test_after_sigkill_an_append_is_never_made_twice(project, warehouse):
    prepare(project, warehouse)
    process = started(project, RUN)
    assert "another run" in project.run(RUN, 5)["error"]["message"]
    process.kill()
    assert process.wait() == -signal.SIGKILL
    # Only Hive can be asked how it ended. Spark and MariaDB cancel once their client has gone, and PostgreSQL commits.
    for _ in range(1 if warehouse.kind == "hive" else 2):
        assert "an earlier try" in str(project.run(RUN, 0 if warehouse.kind == "hive" else 4))
    assert count(warehouse) in ([1] if warehouse.kind in ("hive", "postgres") else [0, 1])


@on(*SERVERS)
def test_after_sigkill_a_repeatable_write_is_cancelled_and_made_again(project, warehouse):
    prepare(project, warehouse, verb="TRUNCATE")
    process = started(project, RUN, writes=2)
    process.kill()
    process.wait()
    assert "cancelling" in project.streams(RUN)[1]
    assert count(warehouse) == 1


@on(*SERVERS)
@pytest.mark.parametrize(("verb", "code"), [("INSERT INTO", 4), ("TRUNCATE", 5)])
def test_a_lost_connection_is_retried_unless_it_leaves_an_append_in_doubt(project, warehouse, verb, code):
    prepare(project, warehouse, verb, is_slow=False)
    plain = {"postgres": "&sslmode=disable", "mariadb": "?useSSL=false"}.get(warehouse.kind, "")
    with cut_after(warehouse.url + plain, "INSERT INTO t") as url:
        project.use_warehouse(url)
        assert "no connection" in project.run(RUN, code)["error"]["message"]
        time.sleep(3 * (warehouse.kind == "spark"))
        project.run(RUN, 4 if code == 4 else 0)
    assert count(warehouse) == 1 or code == 4 and count(warehouse) == 0
    project.run(RUN, 5)


@on(*SERVERS)
def test_a_retry_goes_on_after_the_append_that_was_made(project, warehouse):
    prepare(project, warehouse, is_slow=False)
    script = "INSERT INTO t SELECT id FROM one;\nINSERT INTO t SELEC id FROM one"
    project.write("load.sql", script)
    assert project.run(RUN, 4)["error"]["message"].startswith("load.sql:2: ")
    project.write("load.sql", script.replace("SELEC ", "SELECT "))
    for _ in range(2):
        project.run(f"{RUN} --run-key night")
        assert count(warehouse) == 2


@on("postgres")
def test_a_run_that_follows_a_failed_one_repeats_no_append_of_an_earlier_script(project, warehouse):
    prepare(project, warehouse)
    project.write("layer/1.sql", "INSERT INTO t VALUES (1)")
    project.write("layer/2.sql", "INSERT INTO later SELECT * FROM t")
    run = "ingest-layer layer --date 2024-01-15"
    project.run(run, 4)
    warehouse.sql("CREATE TABLE later (id INT)")
    project.run(run)
    assert count(warehouse) == 1
    assert "adds to it" in project.run(run)["warnings"][0]
    assert count(warehouse) == 2


@on("postgres")
def test_a_zipper_of_update_and_insert_runs_once_for_a_date(project, warehouse):
    prepare(project, warehouse)
    project.write("load.sql", "UPDATE t SET id = 0; INSERT INTO t SELECT id FROM one")
    for _ in range(2):
        project.run(RUN)
    assert warehouse.sql("SELECT * FROM t") == [(1,)]


@on("postgres")
def test_taking_out_the_append_that_was_made_does_not_lose_the_next(project, warehouse):
    prepare(project, warehouse)
    project.write("load.sql", "INSERT INTO t VALUES (1);\nINSERT INTO t VALUES (1 / 0)")
    project.run(RUN, 3)
    project.write("load.sql", "INSERT INTO t VALUES (2)")
    assert "may be the same one" in project.run(RUN, 2)["error"]["message"]
    project.run(f"{RUN} --force")
    assert sorted(warehouse.sql("SELECT * FROM t")) == [(1,), (2,)]


@on("mariadb")
def test_what_mysql_commits_by_itself_is_never_repeated(project, warehouse):
    prepare(project, warehouse)
    warehouse.sql("CREATE PROCEDURE fill() BEGIN INSERT INTO t VALUES (1); INSERT INTO missing VALUES (1); END")
    for script, code in [
        ("SET autocommit = 0", 2),
        ("BEGIN; CALL fill(); TRUNCATE one; COMMIT", 2),
        *[("CALL fill()", 4)] * 2,
    ]:
        project.write("load.sql", script)
        project.run(RUN, code)
    assert count(warehouse) == 1


@on("postgres")
def test_a_transaction_that_failed_is_repeated_whole(project, warehouse):
    prepare(project, warehouse)
    script = "BEGIN; INSERT INTO t VALUES (1); INSERT INTO later VALUES (1);"
    project.write("load.sql", script)
    assert "never committed" in project.run(RUN, 2)["error"]["message"]
    project.write("load.sql", f"{script} COMMIT")
    project.run(RUN, 4)
    warehouse.sql("CREATE TABLE later (id INT)")
    assert project.run(RUN)["summary"]["rows_written"] == 2
    assert count(warehouse) == 1


@on("postgres")
def test_independent_scripts_run_side_by_side_and_their_reader_waits(project, warehouse):
    span = "statement_timestamp() AS began, pg_sleep(2)::text AS pause, clock_timestamp() AS ended"
    project.write("layer/1.sql", "CREATE TABLE both_of AS SELECT a.began < b.ended AND b.began < a.ended FROM a, b")
    for name in "ab":
        project.write(f"layer/{name}.sql", f"CREATE TABLE {name} AS SELECT {span}")
    project.run("ingest-layer layer --date 2024-01-15 --jobs 3")
    assert warehouse.sql("SELECT * FROM both_of") == [(True,)]
