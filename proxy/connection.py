"""This install's live store, for code that runs under Django."""

from functools import lru_cache

from django.conf import settings

from proxy.live import open_live
from proxy.live.store import Live

_open = lru_cache(maxsize=1)(open_live)


def live() -> Live:
    return _open(str(settings.LIVE_URL))
