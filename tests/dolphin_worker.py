"""Runs a workflow as DolphinScheduler's master and worker do: parameters pasted as text, and one stream of output."""

import json
import re
import subprocess
from datetime import timedelta
from graphlib import TopologicalSorter


def fill(text, values):
    return re.sub(r"\$\{([^{}]+)\}", lambda found: values.get(found[1], found[0]), text)


def output_parameters(log, version):
    """3.1 reads a marker only where a line starts. Later versions find it anywhere, and across lines."""
    pattern = r"(?m)^[$#]\{setValue\((.*)\)\}" if version == "3.1" else r"(?s)[$#]\{setValue\((.*?)\)\}"
    return dict(pair.split("=", 1) for pair in re.findall(pattern, log) if "=" in pair)


def branch(switch, values):
    for case in switch["dependTaskList"]:
        left, right = fill(case["condition"], {name: f'"{value}"' for name, value in values.items()}).split(" == ")
        if json.loads(left) == json.loads(right):
            return case["nextNode"]
    return switch["nextNode"]


def run_workflow(workflow, version, due, environment, folder, instance=1, **start_parameters):
    """By task that ran: the exit code of each try."""
    built_in = {"system.biz.date": f"{due - timedelta(days=1):%Y%m%d}"}
    times = {"$[yyyyMMddHHmmss]": f"{due:%Y%m%d%H%M%S}", "$[yyyyMMdd HH-1/24]": f"{due - timedelta(hours=1):%Y%m%d %H}"}
    declared = json.loads(workflow["own"]["globalParams"])
    shared = {one["prop"]: times.get(one["value"]) or fill(one["value"], built_in) for one in declared}
    shared |= start_parameters | ({} if version == "3.1" else {"system.workflow.instance.id": str(instance)})
    tasks = {task["code"]: task for task in workflow["tasks"]}
    edges = [(edge["preTaskCode"], edge["postTaskCode"]) for edge in workflow["relations"]]
    before = {code: {first for first, then in edges if then == code and first} for code in tasks}
    passed, skipped, pool, codes = set(), set(), {}, {}
    for code in TopologicalSorter(before).static_order():
        task, parameters = tasks[code], tasks[code]["taskParams"]
        if code in skipped or not before[code] <= passed:
            continue
        if task["taskType"] == "SWITCH":
            skipped |= {then for first, then in edges if first == code} - {branch(parameters["switchResult"], pool)}
            passed.add(code)
            continue
        inputs, outputs = (
            {one["prop"] for one in parameters["localParams"] if one["direct"] == way} for way in ("IN", "OUT")
        )
        seen = {name: value for name, value in pool.items() if (name in inputs) == (version >= "3.3")}
        (folder / "node.sh").write_text(fill(parameters["rawScript"], shared | seen))
        for _ in range(task["failRetryTimes"] + 1):
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            ran = subprocess.run(["bash", "node.sh"], cwd=folder, env=environment, **streams)
            print(ran.stdout)
            codes.setdefault(task["name"], []).append(ran.returncode)
            if ran.returncode == 0:
                found = output_parameters(ran.stdout, version)
                pool |= {name: found[name] for name in outputs & found.keys()}
                passed.add(code)
                break
    return codes
