"""Usage for a reply that did not report it, or broke off before it could."""

from dataclasses import replace

from proxy.protocols.inspection import BYTES_PER_TOKEN, Inspection
from proxy.protocols.messages import Reply, Usage
from proxy.protocols.reading import read_reply
from proxy.protocols.values import as_text, dump
from proxy.protocols.watching import Watcher


def settle_usage(
    inspection: Inspection,
    watcher: Watcher | None,
    received: bytes | bytearray,
    cache_share: float = 0,
) -> tuple[Usage, bool]:
    """What to charge, and whether it is an estimate. A reported zero stays zero.

    `cache_share` is the part of the prompt to take as cached, if the provider never said.
    """
    if not inspection.route.metered:
        return Usage(), False
    reported = watcher.usage if watcher else None
    # Messages and Gemini count as they go, so their figure is final only at the end.
    counts_as_it_goes = inspection.route.protocol in ("messages", "gemini")
    if watcher and reported and (watcher.finished or not counts_as_it_goes):
        reported.service_tier = reported.service_tier or inspection.service_tier
        return reported, False

    reply_bytes = bytes(received)
    content_type = watcher.content_type if watcher else ""
    reply = read_reply(inspection.route.protocol, reply_bytes, content_type)
    seen = output_tokens(reply) if reply.parts or reply.model else _unread(reply, reply_bytes)
    if reply.error and not (reported or reply.parts):
        return Usage(), False  # Refused before any work, as it might have been with a status.
    prompt = inspection.input_tokens
    usage = reported or Usage(
        prompt, int(prompt * cache_share), service_tier=inspection.service_tier
    )
    return replace(usage, output_tokens=max(usage.output_tokens, seen * inspection.choices)), True


def _unread(reply: Reply, reply_bytes: bytes) -> int:
    """Half a JSON body cannot be read, yet the provider wrote it."""
    is_json = reply_bytes.lstrip()[:1] in (b"{", b"[")
    return len(reply_bytes) // BYTES_PER_TOKEN if is_json and not reply.error else 0


def output_tokens(reply: Reply) -> int:
    size = 0
    for part in reply.parts:
        size += len((part.text + as_text(part.arguments)).encode(errors="replace"))
        if isinstance(part.arguments, dict | list):
            size += len(dump(part.arguments))
    return -(-size // BYTES_PER_TOKEN)
