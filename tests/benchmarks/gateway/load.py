"""Simulated clients, and what they cost the processes that serve them."""

import asyncio
import itertools
import json
import re
import sysconfig
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import median

import httptools
import psutil
import uvloop

MESSAGE_LENGTH = 1900


@dataclass(frozen=True)
class Workload:
    messages: int
    message_length: int
    words: int
    # Between the chunks of a stream; None for a plain call.
    pause_ms: int | None
    clients: int
    # No call starts after this; with 0, each client makes one.
    seconds: float
    # Clients start evenly over this long.
    ramp_seconds: float = 0
    # From the start of a client's call to the start of its next; 0 for back to back.
    period_seconds: float = 0
    # Whether each call adds two messages to the last one's.
    grows: bool = False

    @property
    def model(self):
        return f"paced-{self.words}-{self.pause_ms or 0}"


SMALL = Workload(1, 900, 20, None, clients=8, seconds=3)
AGENT = Workload(99, MESSAGE_LENGTH, 200, 10, clients=8, seconds=6, ramp_seconds=2, grows=True)
HOLD = Workload(1, 900, 10, 1000, clients=1000, seconds=0, ramp_seconds=4)


@dataclass
class Target:
    port: int
    pids: list[int]
    # One set for each candidate; clients take them in turn.
    headers: list[dict]
    # How far each candidate's conversation has got, so that no turn is ever sent twice.
    turns: dict = field(default_factory=dict)


@dataclass
class Result:
    first_bytes: list[float] = field(default_factory=list)
    failures: int = 0
    cpu_seconds: float = 0
    peak_mb: float = 0

    @property
    def cpu_ms(self):
        return self.cpu_seconds * 1000 / len(self.first_bytes)

    @property
    def first_byte_ms(self):
        return median(self.first_bytes) * 1000


def family(pids):
    roots = map(psutil.Process, pids)
    return [process for root in roots for process in (root, *root.children(recursive=True))]


def usage_of(pids):
    """CPU seconds and resident megabytes of the processes and their children."""
    seconds = size = 0
    for process in family(pids):
        with suppress(psutil.NoSuchProcess, OSError):
            # Linux's id for a process's own clock. /proc counts only hundredths of a second.
            seconds += time.clock_gettime(~process.pid << 3 | 2) + sum(process.cpu_times()[2:4])
            size += process.memory_info().rss
    return seconds, size / 2**20


def proportional_mb(pids):
    """Unlike a sum of resident sizes, this counts a page that several processes share once."""
    return sum(process.memory_full_info().pss for process in family(pids)) / 2**20


@cache
def source_code():
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(file.read_text(errors="replace") for file in files)


@cache
def _message(number, length):
    start = number * length % (len(source_code()) - length)
    role = "assistant" if number % 2 else "user"
    return json.dumps({"role": role, "content": source_code()[start : start + length]})


def _request(work, headers, turn):
    """A conversation of real source code."""
    count = work.messages + (2 * turn if work.grows else 0)
    messages = ",".join(_message(number, work.message_length) for number in range(count))
    stream = ',"stream":true,"stream_options":{"include_usage":true}'
    stream = "" if work.pause_ms is None else stream
    body = f'{{"model":"{work.model}","messages":[{messages}]{stream}}}'
    sent = headers | {"content-type": "application/json", "content-length": len(body)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in sent.items())
    return f"POST /v1/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\n{lines}\r\n{body}".encode()


class _Client(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.parser = transport, httptools.HttpResponseParser(self)

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_body(self, piece):
        self.first_byte_at = self.first_byte_at or time.perf_counter()
        self.pieces.append(piece)

    def on_message_complete(self):
        self.done.set_result(b"".join(self.pieces))

    def connection_lost(self, error):
        if not self.done.done():
            self.done.set_result(b"")

    async def call(self, request):
        """The reply's body, and the seconds until it began."""
        self.pieces, self.first_byte_at = [], None
        self.done, began = asyncio.get_running_loop().create_future(), time.perf_counter()
        self.transport.write(request)
        return await self.done, (self.first_byte_at or began) - began


def _is_whole(reply, work):
    words = [int(number) for number in re.findall(rb"\bt(\d+) ", reply)]
    has_usage = re.search(rb'"completion_tokens": ?%d\b' % work.words, reply)
    ends = work.pause_ms is None or reply.rstrip().endswith(b"[DONE]")
    return words == list(range(work.words)) and has_usage and ends


async def _act(number, target, work, result, stop_at):
    await asyncio.sleep(work.ramp_seconds * number / work.clients)
    headers, client = target.headers[number % len(target.headers)], None
    turns = target.turns.setdefault((number, work.grows), itertools.count())
    try:
        while True:
            request, next_at = _request(work, headers, next(turns)), time.monotonic()
            if client is None or client.transport.is_closing():
                connect = asyncio.get_running_loop().create_connection
                _, client = await connect(_Client, "127.0.0.1", target.port)
            reply, first_byte = await client.call(request)
            if not _is_whole(reply, work):
                result.failures += 1
                return
            result.first_bytes.append(first_byte)
            next_at = max(next_at + work.period_seconds, time.monotonic())
            if next_at >= stop_at:
                return
            await asyncio.sleep(next_at - time.monotonic())
    finally:
        if client:
            client.transport.close()


async def _drive(target, work, result):
    stop_at = time.monotonic() + work.seconds
    acting = (_act(n, target, work, result, stop_at) for n in range(work.clients))
    clients = unfinished = set(map(asyncio.create_task, acting))
    while unfinished and time.monotonic() < stop_at + 90:
        _, unfinished = await asyncio.wait(unfinished, timeout=1)
        result.peak_mb = max(result.peak_mb, usage_of(target.pids)[1])
    result.failures += sum(not client.done() or bool(client.exception()) for client in clients)


def measure(target, work):
    """A call counts only if every word and the usage came back."""
    result, (before, _) = Result(), usage_of(target.pids)
    uvloop.run(_drive(target, work, result))
    # Some gateways do their accounting after the reply.
    time.sleep(0.3)
    result.cpu_seconds = usage_of(target.pids)[0] - before
    return result


def checked(target, work):
    result = measure(target, work)
    assert not result.failures, f"{result.failures} calls failed on port {target.port}: {work}"
    return result
