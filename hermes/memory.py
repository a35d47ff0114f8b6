"""Keeps a worker's memory close to what it is using.

glibc holds on to what a large job freed, in a separate pool for each thread.
"""

import ctypes
import gc
import platform
import threading
import time

TRIM_SECONDS = 10
# With less CPU time than this since the last trim, no garbage is worth looking for.
_BUSY_SECONDS = 1

# The numbers are those of `mallopt` in malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def manage_memory() -> None:
    """Call once, before the work starts. Does nothing without glibc."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)
    # Between trims, one body's buffers serve the next. Fresh pages cost more than filling them.
    libc.mallopt(_M_MMAP_THRESHOLD, 16 * 2**20)
    libc.mallopt(_M_TRIM_THRESHOLD, 32 * 2**20)
    threading.Thread(target=_keep_trimming, args=(libc,), daemon=True).start()


def _keep_trimming(libc: ctypes.CDLL) -> None:
    while True:
        before = time.process_time()
        time.sleep(TRIM_SECONDS)
        if time.process_time() - before > _BUSY_SECONDS:
            gc.collect()
        libc.malloc_trim(0)
