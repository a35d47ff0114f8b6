"""Celery tasks: thin callers of the features, listed in `registry.py`."""
