import socket

import pytest

from hermes import __version__
from tests.support.install import SCALED_SECRETS, Install
from tests.support.services import free_port

PUBLIC = {"HERMES_PUBLIC_URL": "https://hermes.example.com"}


def refusal(folder, *arguments, **settings):
    done = Install(folder, "embedded", **settings).run(*arguments, check=False)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    return done.stderr


def test_version(tmp_path):
    assert Install(tmp_path, "embedded").run("--version").stdout == f"hermes {__version__}\n"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"DATABASE_URL": "mysql://u:hunter2@db/h"}, "DATABASE_URL must start with postgres://"),
        ({"DATABASE_URL": "postgres://u:hunter2@db/h"}, "REDIS_URL is missing"),
        ({"DATABASE_URL": "postgres://db/h", "REDIS_URL": "redis://r"}, "SECRET_KEY is required"),
        ({"REDIS_URL": "redis://u:hunter2@r:port"}, "REDIS_URL is not a valid URL"),
        ({"EMAIL_URL": "mail.example.com"}, "EMAIL_URL must start with smtp://"),
        ({"HERMES_PUBLIC_URL": "https://example.com/hermes"}, "a host with no path"),
        ({"HERMES_ENCRYPTION_KEYS": "hunter2"}, "HERMES_ENCRYPTION_KEYS needs 32"),
        ({"HERMES_DATA_DIR": "/dev/null/data"}, "HERMES_DATA_DIR: cannot use"),
        ({"HERMES_PUBLIC_URL": "http://hermes.example.com"}, "in clear text"),
        ({**PUBLIC, "HERMES_DEBUG": "1"}, "HERMES_DEBUG shows"),
        ({**PUBLIC, "SECRET_KEY": "hunter2"}, "SECRET_KEY is too easy to guess"),
    ],
)
def test_a_bad_or_unsafe_setting_stops_the_start_and_is_named(tmp_path, settings, cause):
    message = refusal(tmp_path, "serve", "--port", free_port(), **settings)
    assert cause in message
    assert "hunter2" not in message


def test_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in refusal(tmp_path, "serve", "--port", port)


def test_a_database_that_is_down(tmp_path):
    urls = {
        "DATABASE_URL": f"postgres://hermes@127.0.0.1:{free_port()}/hermes",
        "REDIS_URL": f"redis://127.0.0.1:{free_port()}",
    }
    message = refusal(tmp_path, "serve", "--port", free_port(), **urls, **SCALED_SECRETS)
    assert "the database cannot be used" in message


def test_djangos_deployment_check_is_clean_with_an_https_address(tmp_path):
    done = Install(tmp_path, "embedded", **PUBLIC).run("check", "--deploy", "--fail-level", "INFO")
    assert "no issues (0 silenced)" in done.stdout
