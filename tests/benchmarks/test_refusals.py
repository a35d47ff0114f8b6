"""The CPU time and memory that a refusal costs, with those of the parser's child process."""

import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from assessments.lib import bounded
from assessments.lib.markup import highlight_lines, render_markdown
from tests.support.oversized import OVERSIZED, REFUSALS

pytestmark = pytest.mark.benchmark

PARSERS = ["openpyxl", "pypdf", "dulwich.pack", "markdown_it", "pygments.lexers"]


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cost(function, pool):
    """Beyond that of starting the child, which is kept from one call to the next."""
    for module in PARSERS:
        pool.run(exec, f"import {module}", seconds=30)
    pids = os.getpid(), pool.run(os.getpid, seconds=1)[0]
    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
    before = {pid: megabytes(pid, "VmRSS") for pid in pids}
    peaks, done = dict(before), threading.Event()

    def watch():
        # The child's peak goes with it, and it may be stopped at any moment.
        is_last = False
        while not is_last:
            is_last = done.wait(0.01)
            for pid in pids:
                with suppress(OSError, TypeError):
                    peaks[pid] = megabytes(pid, "VmHWM")

    def seconds():
        return time.thread_time() + sum(os.times()[2:4])

    began = seconds() + pool.run(time.process_time, seconds=1)[0]
    (watcher := threading.Thread(target=watch)).start()
    try:
        function()
    finally:
        done.set()
        watcher.join()
    pool._close()
    return max(seconds() - began, 0), sum(peaks.values()) - sum(before.values())


@pytest.mark.parametrize("name", OVERSIZED)
def test_a_refusal_takes_under_100_megabytes(name):
    read, make, _ = OVERSIZED[name]
    data = make()

    def refuse():
        with pytest.raises(REFUSALS):
            read(data)

    seconds, grown = cost(refuse, bounded.for_files)
    print(f"\n{name}: {seconds:.2f} s, {grown:.0f} MB")
    assert grown < 100


def test_a_page_of_slow_texts_costs_about_as_much_as_one():
    table, lines = "|a" * 500 + "\n" + "|-" * 500 + "\n" + "a\n" * 2000, ['\\"' * 480] * 30
    for name, show in (
        ("tables", lambda: render_markdown(table)),
        ("JavaScript", lambda: highlight_lines(lines, "a.js")),
    ):
        time.sleep(1)  # The allowance fills again.
        one, _ = cost(show, bounded.for_pages)
        time.sleep(1)
        three, _ = cost(lambda show=show: [show() for _ in range(3)], bounded.for_pages)
        print(f"\n{name}: one takes {one:.2f} s, and three {three:.2f} s")
        assert three < 1.5 * one
