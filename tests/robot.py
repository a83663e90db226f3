"""A WeCom robot on loopback, for tests that only need to know what was sent. tests/cli holds its whole contract."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture
def alerts(shop):
    """The texts that the shop's channels are sent. Its `env` gets their addresses."""
    texts = []

    class Robot(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path.startswith("/team"):
                texts.append(body["text"]["content"])
            reply = b'{"errcode":0,"errmsg":"ok"}'
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Robot) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        shop.env |= {"WECOM_WEBHOOK": f"{address}/team?key=k", "DINGTALK_WEBHOOK": f"{address}/oncall?access_token=t"}
        shop.env["DINGTALK_SECRET"] = "SEC0123456789"
        yield texts
        server.shutdown()
