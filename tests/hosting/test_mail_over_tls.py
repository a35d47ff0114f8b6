"""From EMAIL_URL to a real SMTP server that insists on TLS and a password."""

import runpy
import ssl
from contextlib import contextmanager

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from assessments import audit
from assessments.enrollment.enrol import enrol
from assessments.models.outbox import Mail
from assessments.outbox.smtp import send_due_mail
from hermes.settings import environment
from tests.assessments.outbox.receivers import Mailbox
from tests.support.services import free_port

USER, PASSWORD = b"hermes@example.com", b"s@mple/pass:word"
LOGIN = "hermes%40example.com:s%40mple%2Fpass%3Aword"


@contextmanager
def mail_server(authority, *, implicit):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)

    def authenticate(server, session, envelope, mechanism, given):
        return AuthResult(success=given == (USER, PASSWORD), handled=False)

    # aiosmtpd takes only STARTTLS for TLS when it decides whether to offer AUTH.
    security = (
        {"ssl_context": tls, "auth_require_tls": False}
        if implicit
        else {"tls_context": tls, "require_starttls": True}
    )
    mailbox = Mailbox()
    mailbox.port = free_port()
    options = {"authenticator": authenticate, "auth_required": True, "ready_timeout": 60}
    server = Controller(
        mailbox, "127.0.0.1", mailbox.port, server_hostname="127.0.0.1", **options, **security
    )
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()


@pytest.fixture
def configure(monkeypatch, settings, authority):
    monkeypatch.setenv("SSL_CERT_FILE", authority.path)

    def apply(url):
        monkeypatch.setenv("EMAIL_URL", url)
        for name, value in runpy.run_path(environment.__file__).items():
            if name.startswith("EMAIL_") or name == "MAIL_ENABLED":
                setattr(settings, name, value)

    return apply


def invite(assessment):
    enrol(
        assessment=assessment,
        name="Sample",
        email="sample@example.com",
        invite=True,
        actor=audit.SYSTEM,
    )
    send_due_mail()
    return Mail.objects.get()


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtp+tls", "smtps", "smtp+ssl"])
def test_an_invitation_arrives(assessment, authority, configure, scheme):
    with mail_server(authority, implicit=scheme == "smtp+ssl") as mailbox:
        configure(f"{scheme}://{LOGIN}@127.0.0.1:{mailbox.port}")
        invite(assessment)
    assert [message["To"] for message in mailbox.messages] == ["sample@example.com"]


def test_port_465_means_implicit_tls(configure, settings):
    configure("smtps://mail.example.com:465")
    assert (settings.EMAIL_USE_SSL, settings.EMAIL_USE_TLS) == (True, False)


def test_a_wrong_password_is_named(assessment, authority, configure):
    with mail_server(authority, implicit=False) as mailbox:
        configure(f"smtp+tls://hermes:wrong@127.0.0.1:{mailbox.port}")
        assert "535" in invite(assessment).last_error
    assert not mailbox.messages


def test_an_untrusted_certificate_is_named(assessment, authority, configure, monkeypatch):
    with mail_server(authority, implicit=False) as mailbox:
        configure(f"smtp+tls://{LOGIN}@127.0.0.1:{mailbox.port}")
        monkeypatch.delenv("SSL_CERT_FILE")
        assert "CERTIFICATE_VERIFY_FAILED" in invite(assessment).last_error
    assert not mailbox.messages
