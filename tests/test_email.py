"""Email alerts, through a real SMTP server with real TLS."""

import email
import email.policy
import json
import socket
import ssl

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

NOTIFY = "notify --level P1 --task '装载\r\nBcc: spy@example.com' --message '订单表\n.\n失败'"


class Inbox:
    def __init__(self):
        self.envelopes = []
        self.answer = "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        return self.answer

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        # As QQ does, after it has taken the mail.
        return "\0\0\0"


def authenticate(server, session, envelope, mechanism, login):
    return AuthResult(success=(login.login, login.password) == (b"etl@example.com", b"auth-code"), handled=False)


@pytest.fixture
def serve(project):
    running = []

    def start(security, server_security=None):
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        authority.cert_pem.write_to_path(project.folder / "ca.pem")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = {
            "tls": {"ssl_context": context, "auth_require_tls": False},
            "starttls": {"tls_context": context, "require_starttls": True},
            "none": {"auth_require_tls": False},
        }[server_security or security]
        inbox = Inbox()
        running.append(Controller(inbox, "127.0.0.1", port, authenticator=authenticate, **options))
        running[-1].start()
        (project.folder / "dwtasks.yaml").write_text(f"""
timezone: Asia/Shanghai
alerts:
  channels:
    mail:
      {{ kind: email, host: 127.0.0.1, port: {port}, security: {security}, username: etl@example.com,
        password: {{ env: CODE }}, from: 数仓 <etl@example.com>, to: [a@example.com, b@example.com] }}
  routes: [{{ levels: [P1], to: [mail] }}]
""")
        project.env |= {"CODE": "auth-code", "SSL_CERT_FILE": str(project.folder / "ca.pem")}
        return inbox

    yield start
    for controller in running:
        controller.stop()


@pytest.mark.parametrize("security", ["tls", "starttls", "none"])
def test_an_alert_arrives_once_and_its_text_stays_text(project, serve, security):
    inbox = serve(security)
    assert project.run(NOTIFY)["summary"]["delivered"] == 1
    [envelope] = inbox.envelopes
    assert (envelope.mail_from, envelope.rcpt_tos) == ("etl@example.com", ["a@example.com", "b@example.com"])
    assert envelope.content.isascii()
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert message["From"] == "数仓 <etl@example.com>" and message["Bcc"] is None
    assert message["Subject"].startswith("[P1] 装载")
    assert "订单表\n.\n失败" in message.get_body("plain").get_content().replace("\r\n", "\n")


def test_a_failed_task_mails_html_with_its_report(project, serve):
    inbox = serve("tls")
    result = project.run("ingest-layer '<b>&' --date 2024-01-15", code=2)
    message = email.message_from_bytes(inbox.envelopes[0].content, policy=email.policy.default)
    page = message.get_body("html").get_content()
    assert "＜b＞&amp;" in page and "<b>&" not in page
    [report] = message.iter_attachments()
    assert json.loads(report.get_content())["run_id"] == result["run_id"]


@pytest.mark.parametrize(("owner", "count"), [("here", 3), ("gone", 2)])
def test_the_owner_gets_it_too_and_one_who_has_left_stops_nobody(project, serve, owner, count):
    inbox = serve("none")
    people = f"  contacts: {{ me: {{ email: [{owner}@example.com] }} }}\n  routes:"
    project.edit("dwtasks.yaml", "  routes:", people)
    project.edit("dwtasks.yaml", "alerts:", "owners: { 'ods.*': me }\nalerts:")
    project.run(f"{NOTIFY} --table ods.t")
    assert [len(envelope.rcpt_tos) for envelope in inbox.envelopes] == [count]


def test_a_wrong_password_is_a_refusal(project, serve):
    serve("tls")
    project.env["CODE"] = "not-the-code"
    assert "authorisation code" in project.run(NOTIFY, code=4)["error"]["hint"]


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_an_unknown_certificate_is_a_refusal(project, serve, security):
    inbox = serve(security)
    trustme.CA().cert_pem.write_to_path(project.folder / "ca.pem")
    assert "certificate" in project.run(NOTIFY, code=4)["error"]["message"]
    assert not inbox.envelopes


def test_a_server_without_tls_gets_no_password(project, serve):
    inbox = serve("starttls", server_security="none")
    project.run(NOTIFY, code=4)
    assert not inbox.envelopes


def test_a_passing_refusal_keeps_the_alert(project, serve):
    inbox = serve("none")
    inbox.answer = "451 try later"
    assert project.run(NOTIFY, code=5)["summary"]["queued"] == 1
    inbox.answer = "250 OK"
    assert project.run("notify watch")["summary"]["delivered"] == 1
