"""The hot path: admit, forward, record. Plain ASGI, beside Django or without it."""
