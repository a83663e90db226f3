"""DolphinScheduler's REST API as its controllers and services answer, for the calls that a deployment needs."""

import itertools
import json
import re
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

TOKEN = "5f0c1d8e9a7b4c3d2e1f0a9b8c7d6e5f"


class Refusal(Exception):
    """With the code of the server's status."""


def require(holds, code):
    if not holds:
        raise Refusal(code)


class Server(ThreadingHTTPServer):
    def __init__(self, version):
        super().__init__(("127.0.0.1", 0), Handler)
        self.version, self.word = version, "process" if version < "3.3" else "workflow"
        self.url = f"http://127.0.0.1:{self.server_port}/dolphinscheduler"
        # Codes are past what a float holds exactly.
        self.codes, self.ids = itertools.count(2**53 + 1), itertools.count(1)
        self.projects, self.workflows, self.schedules, self.writes = {}, {}, {}, []
        self.refuses_updates = False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def named(self, name):
        return next((found for found in self.workflows.values() if found["own"]["name"] == name), None)

    def schedule_of(self, code):
        return next((found for found in self.schedules.values() if found[f"{self.word}DefinitionCode"] == code), None)

    def answer(self, method, path, form):
        definition = f"{self.word}-definition"
        match method, path.split("/"):
            case "GET", ["ui-plugins", "query-product-info"]:
                require(self.version >= "3.3", 110003)
                return {"version": self.version}
            case "GET", ["projects"]:
                require(int(form["pageNo"]) > 0 and int(form["pageSize"]) > 0, 10001)
                found = [{"name": name, "code": code} for name, code in self.projects.items()]
                return {"totalList": [project for project in found if form["searchVal"] in project["name"]]}
            case "POST", ["projects"]:
                require(form["projectName"] not in self.projects, 10019)
                return {"code": self.projects.setdefault(form["projectName"], next(self.codes))}
            case _, ["projects", project, *_] if int(project) not in self.projects.values():
                raise Refusal(10018)
            case "GET", ["projects", _, "task-definition", "gen-task-codes"]:
                require(1 <= int(form["genNum"]) <= 100, 50017)
                return [next(self.codes) for _ in range(int(form["genNum"]))]
            case _, ["projects", _, kind, *rest] if kind == definition:
                return self.about_a_workflow(method, rest, form)
            case _, ["projects", _, "schedules", *rest]:
                return self.about_a_schedule(method, rest, form)
        raise LookupError(path)

    def about_a_workflow(self, method, path, form):
        match method, path:
            case "GET", ["query-by-name"]:
                require(found := self.named(form["name"]), 50003)
                parts = {f"{self.word}Definition": found["own"], f"{self.word}TaskRelationList": found["relations"]}
                return parts | {"taskDefinitionList": found["tasks"]}
            case "POST", []:
                require(not self.named(form["name"]), 10168)
                return self.save(next(self.codes), form)
            case "PUT", [code]:
                require(self.workflows[int(code)]["own"]["releaseState"] == "OFFLINE", 50008)
                require(not self.refuses_updates, 10107)
                return self.save(int(code), form)
            case "POST", [code, "release"]:
                self.workflows[int(code)]["own"]["releaseState"] = form["releaseState"]
                if form["releaseState"] == "OFFLINE" and (schedule := self.schedule_of(int(code))):
                    schedule["releaseState"] = "OFFLINE"
                return None
        raise LookupError(path)

    def save(self, code, form):
        tasks, relations = json.loads(form["taskDefinitionJson"]), json.loads(form["taskRelationJson"])
        codes = {task["code"] for task in tasks}
        require({edge["postTaskCode"] for edge in relations} == codes, 50036)
        require({edge["preTaskCode"] for edge in relations} <= codes | {0}, 50036)
        kept = ["name", "description", "executionType", "globalParams", "locations"]
        own = {name: form[name] for name in kept + ["tenantCode"] * (self.version == "3.1")}
        own |= {"code": code, "timeout": int(form["timeout"]), "releaseState": "OFFLINE"}
        before = {task["code"]: task["version"] for task in self.workflows.get(code, {}).get("tasks", [])}
        for task in tasks:
            task |= {"id": next(self.ids), "version": before.get(task["code"], 0) + 1, "cpuQuota": -1}
            if self.version != "3.2":
                del task["isCache"]
        self.workflows[code] = {"own": own, "tasks": tasks[::-1], "relations": relations[::-1]}
        return own

    def about_a_schedule(self, method, path, form):
        key = f"{self.word}DefinitionCode"
        schedule = self.schedules[int(path[0])] if path else self.schedule_of(int(form[key]))
        is_released = self.workflows[schedule[key] if schedule else int(form[key])]["own"]["releaseState"] == "ONLINE"
        match method, path[1:]:
            case "GET", []:
                return {"totalList": [schedule] if schedule else []}
            case "POST", []:
                require(is_released, 50004)
                require(not schedule, 10204)
                schedule = {"id": next(self.ids), key: int(form[key]), "releaseState": "OFFLINE"} | self.timing(form)
                return self.schedules.setdefault(schedule["id"], schedule)
            case "PUT", []:
                require(schedule["releaseState"] == "OFFLINE", 10023)
                return schedule.update(self.timing(form))
            case "DELETE", []:
                require(schedule["releaseState"] == "OFFLINE", 50023)
                return self.schedules.pop(schedule["id"]) and None
            case "POST", ["online" | "offline" as state]:
                require(is_released or state == "offline", 50004)
                return schedule.update(releaseState=state.upper())
        raise LookupError(path)

    def timing(self, form):
        times = json.loads(form["schedule"])
        fields, zone = times["crontab"].split(), ZoneInfo(times["timezoneId"])
        require(len(fields) in (6, 7) and [fields[3], fields[5]].count("?") == 1, 10001)
        require(datetime.fromisoformat(times["startTime"]).replace(tzinfo=zone) > datetime.now(zone), 80004)
        texts = ["failureStrategy", "warningType", "workerGroup", f"{self.word}InstancePriority"]
        texts += ["tenantCode"] * (self.version != "3.1")
        numbers = {name: int(form[name]) for name in ("warningGroupId", "environmentCode")}
        return times | numbers | {name: form[name] for name in texts}


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path, status, reply = url.path.removeprefix("/dolphinscheduler/"), 200, {"code": 0, "msg": "success"}
        if self.command != "GET":
            self.server.writes.append((self.command, path))
        try:
            if self.headers["token"] != TOKEN:
                status, reply = 401, {}
            else:
                form = dict(parse_qsl(f"{url.query}&{sent}", keep_blank_values=True))
                reply["data"] = self.server.answer(self.command, path, form)
                status += self.command == "POST" and bool(re.search("(projects|definition|schedules)$", path))
        except Refusal as refusal:
            reply = {"code": refusal.args[0], "msg": "refused", "data": None}
        except LookupError:
            status, reply = 404, {"status": 404}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *arguments):
        pass
