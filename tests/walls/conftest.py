import pytest
from django.db import connections

from tests.walls.world import World


@pytest.fixture
def within_one_transaction(db, monkeypatch):
    """Event streams give their connection back, and erasure compacts the database's file."""
    monkeypatch.setattr(connections["default"], "close", lambda: None)
    for step in ("wipe_logs", "wipe_files"):
        monkeypatch.setattr(f"assessments.privacy.wiping.{step}", lambda: True)


@pytest.fixture
def world(within_one_transaction, assessment, admin, reviewer, provider):
    return World(assessment, admin, reviewer, provider)
