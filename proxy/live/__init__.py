"""Journal, meter and key state: one interface, on SQLite or Redis."""

from proxy.live.store import Live


def open_live(location: str) -> Live:
    """`location` is a Redis URL, or the path of a SQLite file. Nothing connects until first use."""
    # Imported here, so that a process holds only the client that it uses.
    if location.startswith(("redis://", "rediss://", "unix://")):
        from proxy.live.redis import RedisLive

        return RedisLive(location)
    from proxy.live.sqlite import SqliteLive

    return SqliteLive(location)
