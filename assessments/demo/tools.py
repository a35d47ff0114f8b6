"""Imitations of four coding tools: what each would send as a scripted session unfolds."""

import difflib
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from assessments.demo import wire
from assessments.demo.scripts import Step
from proxy.protocols.messages import Part
from proxy.protocols.values import Json

FOLDER = "/home/sample/kerbside"
_SYSTEM = "You are a coding agent. This is a sample session, written for Hermes's demo."
_ENVIRONMENT = f"Working directory: {FOLDER}\nGit branch: main (clean)\nPlatform: linux"


class Tool(ABC):
    path: str
    user_agent: str
    model: str
    # Its names for reading a file, editing one, making one and running a command.
    verbs: tuple[str, str, str, str]

    def __init__(self) -> None:
        self.history: list[Json] = []
        self.session_id = str(uuid.uuid4())

    @property
    def headers(self) -> dict[str, str]:
        return {"user-agent": f"{self.user_agent} (sample)", "x-session-id": self.session_id}

    def call(self, step: Step) -> Part | None:
        wanted = (step.read, step.old, step.edit, step.run)
        for verb, chosen in zip(self.verbs, wanted, strict=True):
            if chosen:
                call_id = f"call_{uuid.uuid4().hex[:20]}"
                return Part("tool_call", call_id=call_id, name=verb, arguments=self.arguments(step))
        return None

    def arguments(self, step: Step) -> Any:
        if step.run:
            return {"command": step.run}
        file = {"file_path": f"{FOLDER}/{step.read or step.edit}"}
        if step.old:
            return file | {"old_string": step.old, "new_string": step.new}
        return file | {"content": step.new} if step.edit else file

    def outcome(self, step: Step, project: dict[str, str]) -> str:
        if step.read:
            lines = enumerate(project[step.read].splitlines(), 1)
            return "\n".join(f"{number}\t{line}" for number, line in lines)
        return f"Successfully edited {FOLDER}/{step.edit}" if step.edit else step.output

    @abstractmethod
    def request(self) -> Json: ...

    @abstractmethod
    def add_prompt(self, text: str) -> None: ...

    @abstractmethod
    def add_reply(self, parts: Sequence[Part]) -> None: ...

    @abstractmethod
    def add_result(self, call: Part, step: Step, outcome: str) -> None: ...


class ClaudeCode(Tool):
    path = "/v1/messages"
    user_agent = "claude-cli/2.1.0"
    model = "claude-sonnet-4-5"
    verbs = ("Read", "Edit", "Write", "Bash")

    def request(self) -> Json:
        return {
            "model": self.model,
            "system": _SYSTEM,
            "tools": [{"name": verb, "input_schema": {"type": "object"}} for verb in self.verbs],
            "messages": self.history,
            "max_tokens": 8000,
            "stream": True,
        }

    def add_prompt(self, text: str) -> None:
        if not self.history:
            reminder = f"<system-reminder>\n{_ENVIRONMENT}\n</system-reminder>"
            self._add_block({"type": "text", "text": reminder})
        self._add_block({"type": "text", "text": text})

    def add_reply(self, parts: Sequence[Part]) -> None:
        self.history.append({"role": "assistant", "content": [*map(wire.anthropic_block, parts)]})

    def add_result(self, call: Part, step: Step, outcome: str) -> None:
        if step.refused:
            outcome = f"The user rejected this edit, and the user said:\n{step.refused}"
        elif step.fails:
            outcome = f"Exit code 1\n{outcome}"
        result = {"type": "tool_result", "tool_use_id": call.call_id, "content": outcome}
        self._add_block(result | {"is_error": bool(step.refused or step.fails)})

    def _add_block(self, block: Json) -> None:
        if not self.history or self.history[-1]["role"] != "user":
            self.history.append({"role": "user", "content": []})
        self.history[-1]["content"].append(block)


class Codex(Tool):
    path = "/v1/responses"
    user_agent = "codex-tui/0.170.0"
    model = "gpt-5.5"
    verbs = ("exec_command", "apply_patch", "apply_patch", "exec_command")

    def request(self) -> Json:
        return {
            "model": self.model,
            "instructions": _SYSTEM,
            "tools": [
                {"type": "function", "name": "exec_command", "parameters": {"type": "object"}},
                {"type": "custom", "name": "apply_patch"},
            ],
            "input": self.history,
            "store": False,
            "stream": True,
        }

    def arguments(self, step: Step) -> Any:
        if not step.edit:
            return {"cmd": step.run or f"cat -n {step.read}"}
        changes = difflib.ndiff(step.old.splitlines(True), step.new.splitlines(True))
        lines = "".join(line[0] + line[2:] for line in changes if not line.startswith("?"))
        heading = f"Update File: {step.edit}\n@@" if step.old else f"Add File: {step.edit}"
        return f"*** Begin Patch\n*** {heading}\n{lines}*** End Patch"

    def add_prompt(self, text: str) -> None:
        added = f"<environment_context>\n{_ENVIRONMENT}\n</environment_context>"
        for said in [text] if self.history else [added, text]:
            content = [{"type": "input_text", "text": said}]
            self.history.append({"type": "message", "role": "user", "content": content})

    def add_reply(self, parts: Sequence[Part]) -> None:
        self.history += map(wire.responses_item, parts)

    def add_result(self, call: Part, step: Step, outcome: str) -> None:
        kind = "custom_tool_call_output" if step.edit else "function_call_output"
        output = f"Process exited with code {int(step.fails)}\nOutput:\n{outcome}"
        self.history.append({"type": kind, "call_id": call.call_id, "output": output})


class Opencode(Tool):
    path = "/v1/chat/completions"
    user_agent = "opencode/1.19.0"
    model = "gpt-4.1"
    verbs = ("read", "edit", "write", "bash")

    def request(self) -> Json:
        return {
            "model": self.model,
            "tools": [{"type": "function", "function": {"name": verb}} for verb in self.verbs],
            "messages": [{"role": "system", "content": _SYSTEM}, *self.history],
            "stream": True,
        }

    def add_prompt(self, text: str) -> None:
        self.history.append({"role": "user", "content": text})

    def add_reply(self, parts: Sequence[Part]) -> None:
        self.history.append(wire.chat_message(parts))

    def add_result(self, call: Part, step: Step, outcome: str) -> None:
        self.history.append({"role": "tool", "tool_call_id": call.call_id, "content": outcome})


class GeminiCli(Tool):
    model = "gemini-2.5-pro"
    path = f"/v1beta/models/{model}:streamGenerateContent?alt=sse"
    user_agent = "GeminiCLI/0.70.0"
    verbs = ("read_file", "replace", "write_file", "run_shell_command")

    def request(self) -> Json:
        return {
            "systemInstruction": {"parts": [{"text": _SYSTEM}]},
            "tools": [{"functionDeclarations": [{"name": verb} for verb in self.verbs]}],
            "contents": self.history,
        }

    def add_prompt(self, text: str) -> None:
        self.history.append({"role": "user", "parts": [{"text": text}]})

    def add_reply(self, parts: Sequence[Part]) -> None:
        self.history.append({"role": "model", "parts": [*map(wire.gemini_part, parts)]})

    def add_result(self, call: Part, step: Step, outcome: str) -> None:
        result = {"id": call.call_id, "name": call.name, "response": {"output": outcome}}
        self.history.append({"role": "user", "parts": [{"functionResponse": result}]})


TOOLS: dict[str, type[Tool]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "opencode": Opencode,
    "gemini-cli": GeminiCli,
}
