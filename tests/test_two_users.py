"""Schedulers run tasks as several Unix users, who share a group. Changing user takes root, or sudo."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from warehouses import on

GROUP, FIRST, SECOND = 60000, 60001, 60002
AS_ROOT = [] if os.geteuid() == 0 else ["sudo", "-n"]


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.texts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.texts = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def home():
    """Outside pytest's folders and the build's, which other users cannot enter."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    for name in ("notify", "ingest-layer"):
        shutil.copy(shutil.which(name), folder)
    yield folder
    subprocess.run([*AS_ROOT, "rm", "-r", folder], check=True)


@on("postgres")
@pytest.mark.parametrize("state", ["sqlite", "postgres", "down"])
def test_one_users_failure_is_folded_and_ended_by_another(home, hook, warehouse, state):
    folder = home / state
    folder.mkdir()
    url = {"sqlite": "sqlite:var/state.db", "postgres": warehouse.url, "down": "sqlite:dwtasks.yaml"}[state]
    channel = {"kind": "webhook", "webhook": f"http://127.0.0.1:{hook.server_port}/hook"}
    alerts = {"channels": {"hook": channel}, "routes": [{"to": ["hook"]}]}
    settings = {"timezone": "UTC", "state": url, "connections": {"lake": {"url": "file:lake"}}, "alerts": alerts}
    (folder / "dwtasks.yaml").write_text(json.dumps(settings))
    (folder / "load.sql").write_text("SELEC 1")
    folder.chmod(0o2775)
    subprocess.run([*AS_ROOT, "chgrp", str(GROUP), folder], check=True)

    def run(user, name, *arguments):
        switch = ["setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={GROUP}"]
        ran = subprocess.run([*AS_ROOT, *switch, home / name, *arguments], cwd=folder, umask=0o077, capture_output=True)
        assert b"denied" not in ran.stderr and b"readonly" not in ran.stderr, ran.stderr
        return ran.returncode

    load = ["ingest-layer", "load.sql", "--date", "2024-01-15"]
    assert [run(user, *load) for user in (FIRST, SECOND)] == [2, 2]
    (folder / "load.sql").write_text("CREATE TABLE IF NOT EXISTS t (n INT); INSERT OVERWRITE TABLE t VALUES (1)")
    assert [run(user, *load) for user in (SECOND, FIRST)] == [0, 0]
    run(FIRST, "notify", "watch")
    assert [text.split()[0] for text in hook.texts] == ["[P1]", "RECOVERED"]
