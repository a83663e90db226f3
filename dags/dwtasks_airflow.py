"""Runs dwtasks' executables as Airflow tasks, on Airflow 2.8 or later. Keep it beside your DAGs."""

from __future__ import annotations

import json
import logging
import os
import subprocess
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import pendulum
import yaml
from airflow import __version__ as airflow_version

if airflow_version.startswith("2."):
    from airflow import DAG
    from airflow.exceptions import AirflowException, AirflowFailException
    from airflow.hooks.subprocess import SubprocessHook
    from airflow.operators.bash import BashOperator
    from airflow.utils.task_group import TaskGroup
else:
    from airflow.exceptions import AirflowException
    from airflow.providers.standard.hooks.subprocess import SubprocessHook
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG, TaskGroup

    try:
        from airflow.sdk.exceptions import AirflowFailException
    except ImportError:  # Before 3.2.
        from airflow.exceptions import AirflowFailException

__all__ = ["DAG", "TIME_ZONE", "DwTask", "TaskGroup", "business_date", "notify_failure", "notify_retry", "project_dag"]

PROJECT = Path(os.environ.get("DWTASKS_PROJECT") or Path(__file__).resolve().parent.parent / "dwtasks.yaml")
PROJECT = PROJECT / "dwtasks.yaml" if PROJECT.is_dir() else PROJECT
TIME_ZONE: str = yaml.safe_load(PROJECT.read_text(encoding="utf-8-sig"))["timezone"]
PASSING_FAULT = 5

Period = Literal["day", "hour"]
log = logging.getLogger(__name__)


def business_date(context: Any, period: Period = "day") -> str:
    """The run's `date` parameter, or else the last whole day or hour before it was due, in the project's zone.

    Airflow's own `ds` is a UTC date, and differs between versions 2 and 3.
    """
    if given := context["params"].get("date"):
        return str(given)
    # In Airflow 3, a run that an asset or a person started has no interval.
    due: datetime = context.get("data_interval_end") or context["dag_run"].run_after
    if period == "hour":
        return datetime.fromtimestamp(due.timestamp() - 3600, ZoneInfo(TIME_ZONE)).strftime("%Y-%m-%dT%H")
    return (datetime.fromtimestamp(due.timestamp(), ZoneInfo(TIME_ZONE)).date() - timedelta(days=1)).isoformat()


class _RememberingHook(SubprocessHook):
    """BashOperator drops the exit code and the last line of a command that fails."""

    ended: Any = None

    def run_command(self, *args: Any, **kwargs: Any) -> Any:
        self.ended = super().run_command(*args, **kwargs)
        return self.ended


class DwTask(BashOperator):
    """A BashOperator that retries only on exit 5, and whose XCom value is the parsed result, also after a failure.

    The command finds the business date in `$DATE`. Pass other values in `env`, so that no shell reads them as code.
    """

    def __init__(self, *, bash_command: str, period: Period = "day", **kwargs: Any) -> None:
        super().__init__(bash_command=bash_command, **{"append_env": True, **kwargs})
        self.period = period

    @cached_property
    def subprocess_hook(self) -> _RememberingHook:
        return _RememberingHook()

    def get_env(self, context: Any) -> dict[str, str]:
        ours = {"DATE": business_date(context, self.period), "DWTASKS_MAX_TRIES": str(context["ti"].max_tries + 1)}
        return {**super().get_env(context), "DWTASKS_PROJECT": str(PROJECT), **ours, **(self.env or {})}

    def result(self) -> dict[str, Any] | None:
        """`None` unless the command has ended in a result line."""
        try:
            result = json.loads(self.subprocess_hook.ended.output)
        except (AttributeError, ValueError):
            return None
        return result if isinstance(result, dict) and "exit_code" in result else None

    def execute(self, context: Any) -> Any:
        self.subprocess_hook.ended = None
        try:
            last_line = super().execute(context)
        except AirflowException as error:
            ended, result = self.subprocess_hook.ended, self.result()
            if ended is None or ended.exit_code in self.skip_on_exit_code:
                raise
            if result and self.do_xcom_push:
                context["ti"].xcom_push(key="return_value", value=result)
            cause = ((result or {}).get("error") or {}).get("message") or error
            failure = AirflowException if ended.exit_code == PASSING_FAULT else AirflowFailException
            raise failure(f"exit code {ended.exit_code}: {cause}") from None
        return self.result() or last_line


def _notify(context: Any, *arguments: str) -> None:
    instance, task = context["ti"], context["task"]
    run = {"DAG_ID": instance.dag_id, "DAG_RUN_ID": instance.run_id, "TASK_ID": instance.task_id}
    run = {f"AIRFLOW_CTX_{name}": value for name, value in run.items()}
    # Before 2.10, `try_number` is already the next try's. The task's own process still has the right one.
    is_own = all(os.environ.get(name) == value for name, value in run.items())
    run["AIRFLOW_CTX_TRY_NUMBER"] = (is_own and os.environ.get("AIRFLOW_CTX_TRY_NUMBER")) or str(instance.try_number)
    command = ["notify", "--unless-told", f"--task={instance.dag_id}.{instance.task_id}", *arguments]
    command.append(f"--date={business_date(context, getattr(task, 'period', 'day'))}")
    if link := getattr(instance, "log_url", None):
        command += [f"--link={link}"] * link.startswith("http")
    environment = {**os.environ, "DWTASKS_PROJECT": str(PROJECT), **run}
    sent = subprocess.run(command, env=environment, input=_cause(context), text=True, capture_output=True, timeout=120)
    log.log(logging.ERROR if sent.returncode else logging.INFO, "notify: %s", sent.stdout.strip() or sent.stderr)


def _cause(context: Any) -> str:
    return str(context.get("exception") or context.get("reason") or "") or "Airflow ended the task, and gave no reason."


def notify_failure(context: Any) -> None:
    """For `on_failure_callback`. It speaks only where the task did not: it was killed, or is not one of ours."""
    _notify(context, "--level=P1", "--type=failed")


def notify_retry(context: Any) -> None:
    """Likewise for `on_retry_callback`, and quietly."""
    _notify(context, "--level=P2", "--type=retrying")


def project_dag(dag_id: str, schedule: str | None, **kwargs: Any) -> Any:
    """A DAG in the project's zone that runs once at a time. Trigger it with `{"date": …}` for another date."""
    default_args = {
        "retries": 2,
        "retry_delay": timedelta(minutes=5),
        "on_failure_callback": notify_failure,
        "on_retry_callback": notify_retry,
        **kwargs.pop("default_args", {}),
    }
    usual = {"start_date": pendulum.datetime(2024, 1, 1, tz=TIME_ZONE), "catchup": False, "max_active_runs": 1}
    params = {"date": "", **kwargs.pop("params", {})}
    return DAG(dag_id, schedule=schedule, default_args=default_args, params=params, **{**usual, **kwargs})
