"""An agent's session over real source code, which resends its whole history with every call."""

import json
import sysconfig
from pathlib import Path

from assessments.demo import wire
from proxy.protocols.messages import Part


def source_text(characters):
    """The start of Python's own library, file after file."""
    pieces, size = [], 0
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")):
        pieces.append(path.read_text(errors="replace"))
        if (size := size + len(pieces[-1])) >= characters:
            return "".join(pieces)[:characters]
    raise AssertionError("Not enough source code")


def agent_session(turns, *, read=3400, preamble=30_000, edited=False, side_calls=False):
    """(request, reply) bytes in the Messages protocol. Each turn reads `read` new characters.

    `edited` changes the system prompt on every call and clears old results now and then.
    """
    text = source_text(preamble + turns * read)
    messages = [{"role": "user", "content": "Find the bug."}]
    for turn in range(turns):
        system = f"It is minute {turn}. " * edited + text[:preamble]
        if edited and turn % 40 == 39:
            for message in messages[2:-60:2]:
                message["content"][0]["content"] = "[cleared]"
        call = Part("tool_call", call_id=f"t{turn}", name="Read", arguments={"path": f"{turn}.py"})
        parts = [Part("text", f"Step {turn}: I will read the next file, to be sure."), call]
        yield _exchange(system, messages, parts)
        start = preamble + turn * read
        result = {"type": "tool_result", "tool_use_id": f"t{turn}"}
        messages.append({"role": "assistant", "content": [*map(wire.anthropic_block, parts)]})
        messages.append({"role": "user", "content": [result | {"content": text[start:][:read]}]})
        if side_calls:
            asked = [{"role": "user", "content": f"Name step {turn}."}]
            yield _exchange(text[-2000:][::-1], asked, [Part("text", "Reading")])


def _exchange(system, messages, parts):
    request = {"model": "claude-sonnet-4-5", "system": system, "messages": messages, "stream": True}
    body = json.dumps(request).encode()
    answer = wire.Answer(request["model"], parts, len(body) // 4, 40)
    return body, b"".join(wire.STREAMED["messages"](answer))
