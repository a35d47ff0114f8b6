"""Vectors for semantic search, from the model in the `embedding` role."""

import math
from collections.abc import Sequence
from typing import Any

from assessments.llm import ledger, transport
from assessments.llm.attempts import MAX_ATTEMPTS
from assessments.llm.context import clean
from assessments.llm.dialects import gemini
from assessments.llm.errors import CallFailed
from assessments.llm.roles import Target, target_for
from assessments.llm.transport import AttemptFailed
from assessments.llm.wire import Json, Post
from assessments.models.enrollment import Enrollment
from proxy.protocols.messages import Usage
from proxy.protocols.routes import EMBEDDINGS

ROLE = "embedding"
BATCH = 64


def embed(
    texts: Sequence[str], budget: ledger.Budget, enrollments: Sequence[Enrollment] = ()
) -> list[list[float]]:
    """A unit vector for each text. Vectors are large, so storing them is left to the caller."""
    target = target_for(ROLE)
    if target.upstream.service == "vertex":
        raise CallFailed("Hermes cannot get embeddings from Vertex AI. Choose another provider.")
    vectors: list[list[float]] = []
    for start in range(0, len(texts), BATCH):
        batch = [clean(text) or " " for text in texts[start : start + BATCH]]
        vectors += _embed_batch(target, batch, budget, enrollments)
    return vectors


def _embed_batch(
    target: Target, texts: list[str], budget: ledger.Budget, enrollments: Sequence[Enrollment]
) -> list[list[float]]:
    likely = ledger.estimate_usage(sum(map(len, texts)), 0)
    failures = 0
    while True:
        entry = ledger.reserve(ROLE, target, None, budget, enrollments, likely)
        try:
            reply = transport.finish(transport.send(target.upstream, _post(target, texts))).events
            vectors = _vectors(reply[0] if reply else {}, len(texts))
        except AttemptFailed as failure:
            usage = likely if failure.maybe_billed else Usage()
            ledger.settle(entry, target, usage, error=str(failure))
            failures += 1
            if failures == MAX_ATTEMPTS or not failure.is_transient:
                raise CallFailed(f"The embedding call failed: {failure}.") from None
            transport.pause(failures, failure.retry_after)
            continue
        match reply[0]:
            case {"usage": {"prompt_tokens": int(tokens)}} if 0 <= tokens < 2**31:
                likely = Usage(input_tokens=tokens)
        ledger.settle(entry, target, likely)
        return vectors


def _post(target: Target, texts: list[str]) -> Post:
    name = target.upstream.endpoint.model_id(target.model)
    if target.upstream.kind == "gemini":
        model = f"models/{name.removeprefix('models/')}"
        requests = [{"model": model, "content": {"parts": [{"text": text}]}} for text in texts]
        return Post(gemini.route("batchEmbedContents"), name, {"requests": requests})
    return Post(EMBEDDINGS, name, {"model": name, "input": texts})


def _vectors(reply: Json, count: int) -> list[list[float]]:
    try:
        if "embeddings" in reply:
            rows = [item["values"] for item in reply["embeddings"]]
        else:
            ordered = sorted(reply["data"], key=lambda item: item.get("index", 0))
            rows = [item["embedding"] for item in ordered]
        if len(rows) == count and len({len(row) for row in rows}) == 1:
            return [_unit(row) for row in rows]
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError):
        pass
    raise AttemptFailed("the reply did not hold one vector for each text", maybe_billed=True)


def _unit(row: Any) -> list[float]:
    length = math.hypot(*row)
    if not 0 < length < math.inf:
        raise ValueError("no direction")
    return [value / length for value in row]
