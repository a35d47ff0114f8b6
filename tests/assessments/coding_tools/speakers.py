"""Conversations made up for the purpose, as each tool would send them."""

import json
from functools import partial

from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, model, user, wire


def speaking_as(agent, protocol, **headers):
    return partial(wire, protocol=protocol, headers={"user-agent": agent} | headers)


claude = speaking_as("claude-cli/2.1", "messages", **{"x-claude-code-session-id": "s"})
codex = speaking_as("codex-tui/0.1", "responses", **{"session-id": "s"})
gemini = speaking_as("GeminiCLI/0.7", "gemini")
opencode = speaking_as("opencode/1.1", "chat", **{"x-session-id": "s"})
cline = speaking_as("Cline/3", "chat")
continue_ = speaking_as("Continue/1", "chat")

GO = user("Go")
EDIT = Call("Edit", {"file_path": "/srv/p/a.py", "old_string": "x", "new_string": "y"})
TEST = Call("Bash", {"command": "pytest"})
MID_TURN = "The user sent a new message while you were working:\n{}\n\nThis is how Claude Code …"
PATCH = json.dumps("*** Begin Patch\n*** Update File: NAME\n-x\n+y\n*** End Patch")
SCRIPT = Call(
    "exec",
    "".join(f"await tools.apply_patch({PATCH.replace('NAME', name)});" for name in ("a.py", "b.py"))
    + "text(await tools.exec_command({cmd: 'pytest'}))",
)


def after(say, call, *parts):
    """The model makes a call, and the tool sends these parts back."""
    return fold(say([GO], call), say([GO, model(call), user(*parts)], "Noted."))


def codex_call(metadata, messages, reply="Side.", **headers):
    headers |= {"user-agent": "codex-tui/0.1", "x-codex-turn-metadata": json.dumps(metadata)}
    return wire(messages, reply, protocol="responses", headers=headers)
