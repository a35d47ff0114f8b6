"""Celery's filesystem broker, made safe to read while it is written."""

import os
import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    # The stubs of its two base classes name the second parameter differently.
    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:  # type: ignore[override]
        # The stock transport creates the file and then fills it, so a worker can read it empty.
        folder = Path(self.data_folder_out)
        name = f"{time.time_ns()}_{uuid.uuid4()}"
        draft = folder / f"{name}.draft"
        draft.write_text(dumps(payload))
        draft.rename(folder / f"{name}.{queue}.msg")


class Transport(filesystem.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        # An idle worker does little else than poll, and a stock poll costs several of these.
        assert self.client and self.client.transport_options
        folder, began = self.client.transport_options["data_folder_in"], time.monotonic()
        while timeout and not os.listdir(folder):  # noqa: PTH208
            if time.monotonic() - began >= timeout:
                raise TimeoutError
            time.sleep(self.polling_interval or 0)
        super().drain_events(connection, timeout and min(timeout, self.polling_interval or timeout))
