"""What the set-up script sends for a candidate who works with snapshots on."""

import asyncio
import time
from datetime import UTC, datetime
from uuid import uuid4

from assessments.snapshots.uploads import MEDIA_TYPE
from tests.benchmarks.gateway.load import source_code
from tests.support.snapshots import body_of

FILES, FILE_LENGTH = 10, 4000


class Watcher:
    def __init__(self, port, headers):
        self.port, self.headers = port, headers
        self.files = [source_code()[n * FILE_LENGTH :][:FILE_LENGTH] for n in range(FILES)]
        self.parent, self.span, self.since = None, uuid4(), datetime.now(UTC)
        # How long each snapshot took to be accepted, and how often the server said to try again.
        self.seconds, self.retries = [], 0

    async def start(self):
        await self._snapshot("start", range(FILES))

    async def work(self, delay, period, periods):
        """In each period: one changed file, two heartbeats and one look at the terms."""
        steps = [self._change, self._beat, self._ask, self._beat] * periods
        began = time.monotonic() + delay
        for number, step in enumerate(steps):
            await asyncio.sleep(began + number * period / 4 - time.monotonic())
            await step()

    async def _change(self):
        number, began = len(self.seconds) % FILES, time.monotonic()
        self.files[number] += f"\ntotal += step({uuid4().int})\n"
        await self._snapshot("snapshot", [number])
        self.seconds.append(time.monotonic() - began)

    async def _snapshot(self, kind, numbers):
        now, contents = datetime.now(UTC), {n: self.files[n].encode() for n in numbers}
        files = [
            {"path": f"src/part_{n}.py", "size": len(content), "modified_at": now}
            for n, content in contents.items()
        ]
        record = {"id": uuid4(), "kind": kind, "taken_at": now, "parent": self.parent}
        await self._request("POST", body_of(record | {"files": files}, b"".join(contents.values())))
        self.parent = record["id"]

    async def _beat(self):
        record = {"id": self.span, "kind": "watching", "since": self.since}
        await self._request("POST", body_of(record | {"taken_at": datetime.now(UTC)}))

    async def _ask(self):
        await self._request("GET")

    async def _request(self, method, body=b""):
        sent = self.headers | {"content-type": MEDIA_TYPE, "content-length": len(body)}
        lines = "".join(f"{name}: {value}\r\n" for name, value in sent.items())
        head = f"{method} /api/v1/me/snapshots/ HTTP/1.1\r\nhost: 127.0.0.1\r\n{lines}"
        while True:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            writer.write(f"{head}connection: close\r\n\r\n".encode() + body)
            reply = await reader.read()
            writer.close()
            if not reply.startswith(b"HTTP/1.1 503"):
                break
            self.retries += 1
            await asyncio.sleep(2)
        assert reply.startswith(b"HTTP/1.1 20"), reply
