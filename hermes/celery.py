import os

from celery import Celery
from celery.signals import setup_logging

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hermes.settings")

app = Celery("hermes", include=["assessments.tasks.registry"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()


@setup_logging.connect
def _keep_logging(**arguments: object) -> None:
    """Celery leaves logging as the settings made it once this signal has a receiver."""
