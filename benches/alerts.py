"""One message to a WeCom robot on loopback, beside Apprise."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from timing import Contender, compare

received: list[str] = []


class Robot(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        received.append(json.dumps(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        reply = b'{"errcode":0,"errmsg":"ok"}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, format: str, *args: object) -> None:
        pass


def alert(folder: Path, rows: int, runs: int) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), Robot) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        channels = {"team": {"kind": "wecom", "webhook": {"env": "HOOK"}}}
        settings = {"timezone": "UTC", "alerts": {"channels": channels, "routes": [{"to": ["team"]}]}}
        (folder / "dwtasks.yaml").write_text(json.dumps(settings))
        # A new task and robot each time, so that no message is folded or paced.
        ours = f"HOOK=http://{address}/?key=$$ exec notify --level P1 --task $$ --message 'load failed'"
        # Apprise's WeCom plugin cannot be pointed at another host.
        apprise = f"exec {Path(sys.executable).with_name('apprise')} -b 'load failed' json://{address}/"
        commands = {"notify": ours, "Apprise": apprise}
        compare("One alert", folder, runs, [Contender(name, ["sh", "-c", line]) for name, line in commands.items()])
        assert sum("load failed" in body for body in received) == 2 * (runs + 1)
        server.shutdown()
