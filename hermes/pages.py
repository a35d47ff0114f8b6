"""The process in which plain `serve` answers pages and the API, apart from the gateway."""

import asyncio
import os
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import uvloop

from assessments.lib.errors import Refused
from hermes.asgi import django_app
from hermes.forwarding import PAGES_SOCKET, answer
from hermes.processes import exit_with_parent


def listen() -> int:
    """A socket that outlives the processes that inherit it, so requests wait out a restart."""
    # Not in the data folder, whose path may be too long for a socket.
    listener = socket.socket(socket.AF_UNIX)
    try:
        path = os.environ[PAGES_SOCKET] = f"{tempfile.mkdtemp(prefix='hermes-')}/pages"
        listener.bind(path)
    except OSError as error:
        advice = "Set TMPDIR to a folder that has room and a short path."
        raise Refused(f"Cannot make a socket in the temporary folder: {error}. {advice}") from None
    listener.listen(socket.SOMAXCONN)
    listener.set_inheritable(True)
    return listener.detach()


def answer_pages(descriptor: int) -> None:
    # These reach the whole process group. Pages go on until the gateway has passed on the last.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    os.set_inheritable(descriptor, False)
    uvloop.run(_answer(socket.socket(fileno=descriptor)))


async def _answer(listener: socket.socket) -> None:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()

    def stop() -> None:
        shutil.rmtree(Path(os.environ[PAGES_SOCKET]).parent, ignore_errors=True)
        loop.call_soon_threadsafe(stopping.set)

    exit_with_parent("pages", stop)
    await answer(django_app(), listener, stopping)
