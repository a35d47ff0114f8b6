"""What a tool call proposes, judged by its name and the shape of its arguments.

Tools copy each other's calls with small changes of spelling, so one reader serves them all,
and serves a tool that nobody has described yet.
"""

from dataclasses import dataclass
from typing import Any

from assessments.transcript.edits import Edit, patch_edits, replacement, search_replace_edits
from assessments.transcript.shell import argv_line, shell_edits


@dataclass(frozen=True, slots=True)
class Command:
    line: str


@dataclass(frozen=True, slots=True)
class Answer:
    """The model's last word, where a tool wants it as a call."""

    text: str


Action = Edit | Command | Answer

_PATHS = (
    "absolutePath",
    "absolute_path",
    "file_path",
    "filePath",
    "filepath",
    "path",
    "target_file",
    "notebook_path",
    "filename",
)
_OLD = ("old_string", "oldString", "old_text", "oldText", "old_str")
_NEW = ("new_string", "newString", "new_text", "newText", "new_str", "new_source", "insert_text")
_WHOLE = ("content", "contents", "file_text", "code_edit", "changes", "code", "text")
_WRITING = ("write", "create", "edit", "replace", "insert", "save", "diff")
_RUNNING = ("bash", "shell", "command", "terminal", "exec", "cmd")
_DELEGATING = ("agent", "task", "delegate", "teammate")
_HANDING_OVER = ("new_task", "cron", "schedule", "wakeup")


def call_actions(name: str, arguments: Any) -> list[Action]:
    name = name.lower()
    if isinstance(arguments, str):
        if "patch" in name:
            return [*patch_edits(arguments)]
        return command_actions(arguments) if name in ("bash", "shell") else []
    if not isinstance(arguments, dict):
        return []
    if "patch" in name:
        return [*_patches(arguments)]
    if any(word in name for word in _WRITING) and (path := _first(arguments, _PATHS)):
        return [*_file_edits(path, arguments)]
    if "slash" not in name and (name == "run" or any(word in name for word in _RUNNING)):
        return [action for line in _command_lines(arguments) for action in command_actions(line)]
    return []


def command_actions(line: str) -> list[Action]:
    edits = shell_edits(line)
    if edits and line.lstrip().startswith("apply_patch"):
        return [*edits]
    return [*edits, Command(line)]


def delegated_prompts(name: str, arguments: Any) -> list[str]:
    """What a call asks of a sub-agent, which will send it as if a person had typed it."""
    if not isinstance(arguments, dict) or not any(word in name.lower() for word in _DELEGATING):
        return []
    keys = ("prompt", "task", "message", "objective", *(f"prompt_{n}" for n in range(1, 6)))
    return [text for text in map(arguments.get, keys) if isinstance(text, str)]


def handed_over_prompts(name: str, arguments: Any) -> list[str]:
    """What a call has the tool send later in the person's place: a new task's start, a timer's."""
    if not isinstance(arguments, dict) or not any(word in name.lower() for word in _HANDING_OVER):
        return []
    return [text for text in map(arguments.get, ("context", "prompt")) if isinstance(text, str)]


def _patches(arguments: dict[str, Any]) -> list[Edit]:
    operation = arguments.get("operation", arguments)
    texts = [value for value in arguments.values() if isinstance(value, str)]
    if edits := [edit for text in texts for edit in patch_edits(text)]:
        return edits
    if isinstance(operation, dict) and (path := _first(operation, _PATHS)):
        return [Edit(path, (_first(operation, ("diff", "patch")) or "").removeprefix("@@\n"))]
    return []


def _file_edits(path: str, arguments: dict[str, Any]) -> list[Edit]:
    if diff := _first(arguments, ("diff",)):
        return search_replace_edits(diff, path)
    changes = arguments.get("edits")
    hunks = []
    for change in changes if isinstance(changes, list) else [arguments]:
        if isinstance(change, dict) and (new := _first(change, _NEW + _WHOLE)) is not None:
            hunks.append(replacement(_first(change, _OLD) or "", new))
    return [Edit(path, "\n@@\n".join(hunks))] if hunks else []


def _command_lines(arguments: dict[str, Any]) -> list[str]:
    if isinstance(action := arguments.get("action"), dict):
        arguments = action
    several = arguments.get("commands")
    if not isinstance(several, list):
        several = [several or arguments]
    return [line for command in several if (line := _command_line(command))]


def _command_line(command: Any) -> str:
    if isinstance(command, dict):
        extra = command.get("args")
        command = command.get("command") or command.get("cmd")
        if isinstance(command, str) and isinstance(extra, list) and extra:
            command = [command, *extra]
    if isinstance(command, list):
        return argv_line([str(word) for word in command])
    return command if isinstance(command, str) else ""


def _first(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), None)
