"""Third-party programs run where only loopback exists, and with none of this user's settings."""

import os
import subprocess
import sys

from tests.support.install import PROJECT

_MARK = "HERMES_TEST_ISOLATED"


def rerun_isolated(request):
    """True once the test has passed in a namespace of its own; False inside that namespace."""
    if os.getenv(_MARK):
        return False
    assert "1 passed" in run_isolated(request.node.nodeid)
    return True


def run_isolated(*tests):
    """Runs these tests in a namespace of their own. Returns pytest's output, if they pass."""
    kept = {name: value for name, value in os.environ.items() if name.startswith("HERMES_TEST_")}
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    test = [sys.executable, "-m", "pytest", "-q", "-m", "", *tests]
    done = subprocess.run(
        [*unshare, *with_loopback, *test],
        env={**kept, _MARK: "1", "PATH": os.environ["PATH"] + ":/usr/sbin"},
        cwd=PROJECT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
