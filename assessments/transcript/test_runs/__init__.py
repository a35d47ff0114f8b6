"""Reads a test run from its command, output and exit status. It needs no Django and does no I/O."""

from assessments.transcript.test_runs.commands import runs_tests
from assessments.transcript.test_runs.reading import Outcome, Run, read_run

__all__ = ["Outcome", "Run", "read_run", "runs_tests"]
