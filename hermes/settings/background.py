"""Celery. The broker holds no truth: a task is a wake-up, and sweeps find what was lost."""

import ssl
from typing import Any

from hermes.settings.environment import DATA_DIR, REDIS_URL, SCALED

# The archive labels each exchange with its coding tool, and may not import the package of tools.
NAME_TOOL = "assessments.coding_tools.recognition.name_tool"

BROKER_DIR = DATA_DIR / "broker"

CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if SCALED:
    CELERY_BROKER_URL = REDIS_URL
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 5, "socket_timeout": 15}
    if REDIS_URL.startswith("rediss://"):
        # Left to itself, Celery accepts any certificate.
        CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
else:
    BROKER_DIR.mkdir(exist_ok=True)
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "hermes.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(BROKER_DIR),
        "data_folder_out": str(BROKER_DIR),
        "control_folder": str(DATA_DIR / "broker-control"),
        "polling_interval": 0.2,
    }
    # A polling worker that reaches its prefetch limit pauses for two seconds.
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0

CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
# The worker checks its connections itself, in place of closing them after each task.
CELERY_DB_REUSE_MAX = 10**9
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False

# Anything that waits on another server stays off the queue that persists exchanges.
CELERY_TASK_DEFAULT_QUEUE = "background"
CELERY_TASK_ROUTES = {"hermes.records.*": {"queue": "records"}}
