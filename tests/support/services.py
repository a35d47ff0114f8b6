"""Private PostgreSQL and Redis servers on loopback, for the scaled size."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60, tolerating=()):
    """The first truthy result of `check`. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
        except tolerating as error:
            result = error
        if time.monotonic() > deadline:
            raise AssertionError(f"Still {result!r} after {seconds} s")
        time.sleep(0.1)


class Service:
    stop_signal = signal.SIGTERM
    close_signal = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="hermes-service-"))
        self.port = free_port()
        self.process = None

    def stop(self, how=None):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how or self.stop_signal)
            self.process.wait()

    def close(self):
        self.stop(self.close_signal)
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Service):
    stop_signal = signal.SIGINT

    def __init__(self):
        super().__init__()
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--no-sync", "--auth=trust", "--username=hermes", "--encoding=UTF8"]
        assert self._run("initdb", *options, "--locale=C.UTF-8").wait() == 0

    def url(self, database="postgres"):
        return f"postgres://hermes@127.0.0.1:{self.port}/{database}"

    def start(self):
        options = ["-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-F", "-N", "300"]
        self.process = self._run("postgres", *options)
        eventually(lambda: self.execute("SELECT 1"), tolerating=psycopg.OperationalError)
        return self

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            return connection.execute(statement).statusmessage

    def _run(self, program, *options):
        debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        command = [debian[-1] if debian else program, "-D", self.folder, *options]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, user=self.user, cwd=self.folder, **quiet)


class Redis(Service):
    # It ignores a polite request while it writes its first log.
    close_signal = signal.SIGKILL

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self, *options):
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1"]
        command += ["--dir", self.folder, "--save", "", "--appendonly", "yes", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            eventually(client.ping, tolerating=redis.RedisError)
        return self
