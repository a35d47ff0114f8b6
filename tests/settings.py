"""Hermes's own settings on a throwaway install, at the size that HERMES_TEST_SIZE names."""

import atexit
import os
import shutil
import tempfile

from tests.support.install import SCALED_SECRETS, is_setting
from tests.support.services import Postgres, Redis

for _name in filter(is_setting, list(os.environ)):
    del os.environ[_name]
os.environ["HERMES_DATA_DIR"] = tempfile.mkdtemp(prefix="hermes-test-")
atexit.register(shutil.rmtree, os.environ["HERMES_DATA_DIR"], ignore_errors=True)

if os.getenv("HERMES_TEST_SIZE") == "scaled":
    _postgres, _redis = Postgres().start(), Redis().start()
    atexit.register(_postgres.close)
    atexit.register(_redis.close)
    os.environ.update(SCALED_SECRETS, DATABASE_URL=_postgres.url(), REDIS_URL=_redis.url)

from hermes.settings import *  # noqa: E402, F403
from hermes.settings import DATA_DIR, DATABASES, MIDDLEWARE, SCALED  # noqa: E402

if not SCALED:
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "hermes.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# It lists every static file for each test client. Tests that start a real server still cover it.
MIDDLEWARE.remove("servestatic.middleware.ServeStaticMiddleware")
