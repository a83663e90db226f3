"""Webhooks over real TLS. What the robots accept is tested in tests/cli/alerts.rs."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import trustme


class Robot(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "13")
        self.end_headers()
        self.wfile.write(b'{"errcode":0}')


def test_a_webhook_is_called_only_if_its_certificate_is_trusted(project):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), Robot) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        channel = f"{{ kind: wecom, webhook: 'https://127.0.0.1:{server.server_port}/' }}"
        (project.folder / "dwtasks.yaml").write_text(f"timezone: UTC\nalerts: {{ channels: {{ team: {channel} }} }}")
        project.env["SSL_CERT_FILE"] = str(project.folder / "ca.pem")
        for trusted, code in [(trustme.CA(), 4), (authority, 0)]:
            trusted.cert_pem.write_to_path(project.folder / "ca.pem")
            project.run("notify test", code)
        server.shutdown()
