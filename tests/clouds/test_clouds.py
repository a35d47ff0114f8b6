import pytest

from tests.support.isolation import run_isolated


@pytest.mark.slow
def test_the_clouds():
    """Their libraries know real addresses, so they run where only loopback exists."""
    assert "skipped" not in run_isolated("tests/clouds/calls.py", "tests/clouds/tokens.py")
