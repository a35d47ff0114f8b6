import gc
import os
import re

import pytest
import redis
from celery import current_app
from django.contrib.contenttypes.models import ContentType
from django.core.cache import cache
from django.db import connection, transaction
from django.test import TransactionTestCase
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.install import Install
from tests.support.provider import ChatProvider

pytest_plugins = [
    "tests.support.cast",
    "tests.support.browser",
    "tests.support.prices",
    "tests.support.snapshots",
]

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")


def pytest_configure():
    gc.set_threshold(50_000)


def pytest_collection_finish():
    """Spares the garbage collector from walking every imported module, again and again."""
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def quick_flush():
    """Django's way of emptying the database between tests costs more than most tests do."""

    def delete_every_row(test_case):
        ContentType.objects.clear_cache()
        with transaction.atomic(), connection.cursor() as cursor:
            for table in connection.introspection.table_names(cursor):
                if table != "django_migrations":
                    cursor.execute(f'DELETE FROM "{table}"')

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", delete_every_row)
        yield


@pytest.fixture(autouse=True)
def fresh_live_state(request, settings):
    """A test that has a database of its own also has its own journal, broker and cache."""
    marked = request.node.get_closest_marker("django_db")
    if not (marked or {"db", "transactional_db", "live_server"} & set(request.fixturenames)):
        return
    if settings.SCALED:
        with redis.Redis.from_url(settings.REDIS_URL) as client:
            client.flushdb()
    else:
        settings.LIVE_URL = str(request.getfixturevalue("tmp_path") / "live.sqlite3")
        for message in settings.BROKER_DIR.iterdir():
            message.unlink()
        cache.clear()


@pytest.fixture
def work(transactional_db):
    """Does the worker's job in this process: the named tasks, then all that is queued."""
    current_app.loader.import_default_modules()

    def run(*task_names):
        for name in task_names:
            current_app.tasks[name]()
        with current_app.connection_for_read() as broker:
            channel = broker.default_channel
            while message := (
                channel.basic_get("records", no_ack=True)
                or channel.basic_get("background", no_ack=True)
            ):
                arguments, keywords, _ = message.decode()
                current_app.tasks[message.headers["task"]](*arguments, **keywords)

    return run


@pytest.fixture
def provider():
    with ChatProvider() as running:
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A running install that tests share, so each makes its own assessment and candidates."""
    with Install(tmp_path_factory.mktemp("server")) as install:
        yield install.start()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    reasons = str([report.longrepr for report in reporter.stats.get("skipped", [])])
    wanting = re.search("data is absent|not installed:|Start .ci/local-model", reasons)
    if wanting and os.getenv("HERMES_TEST_FORBID_SKIPS"):
        reporter.write_line("\nTests were skipped for want of something that should be here.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
