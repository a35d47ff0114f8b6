"""Outside data, which lives beside the project and is never copied into it."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.getenv("HERMES_TEST_SHARED") or Path(__file__).resolve().parents[3] / "shared")

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the outside test data is absent; see docs/architecture.md"
)


def shared_files(pattern):
    """For `parametrize`, beside `needs_shared`. With the data present, no match is an error."""
    found = sorted(SHARED.glob(pattern))
    assert found or not SHARED.is_dir(), f"Nothing in {SHARED} matches {pattern}"
    return found
