"""Celery tasks: thin callers of the features. Their names outlive upgrades, so they are fixed."""

from assessments.discovery import import_modules

import_modules(__name__)
