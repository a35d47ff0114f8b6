"""What a runner and the server say to each other. docs/runner.md describes the routes."""

from typing import Literal

from pydantic import Base64Bytes, BaseModel, Field

LEASE_SECONDS = 30
MAX_OUTPUT_CHARS = 16_000
MAX_REPORTS = 500
MAX_REPORT_BYTES = 5 * 1024 * 1024

Ending = Literal[
    "finished",
    "timed_out",
    "memory",
    "processes",
    "disk",
    "output",
    "bad_report",
    "setup_failed",
    "sandbox_fault",
]


class Claim(BaseModel):
    """A runner asks for work, and says what it is."""

    sandbox: str = Field(default="", max_length=40)
    version: str = Field(default="", max_length=40)
    # Whether it can take a task that names an image, and one that names none.
    images: bool = True
    host: bool = True


class Checks(BaseModel):
    """How a task's checks are run."""

    command: str
    # A path or a glob, from the project's root.
    report: str
    timeout_seconds: int
    setup: str = ""
    image: str = ""


class Job(Checks):
    id: str
    # New for each claim, so that a runner which lost the job cannot record it.
    lease: str
    lease_seconds: int = LEASE_SECONDS
    # Jobs with the same value share one set-up.
    task_version: str


class Result(BaseModel):
    ending: Ending = "finished"
    exit_code: int | None = None
    seconds: float = Field(default=0, ge=0, allow_inf_nan=False)
    # The end of what the command printed.
    output: str = ""
    # A sentence on any ending but "finished".
    detail: str = Field(default="", max_length=2000)
    reports: list[Base64Bytes] = Field(default=[], max_length=MAX_REPORTS)
