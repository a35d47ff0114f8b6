"""What the model put into files during a session, by an edit or through the shell."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Literal
from uuid import UUID

from assessments.models.turn import Turn
from assessments.transcript.shell_writes import ShellText, script_text, shell_steps, shell_text

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1")


@dataclass(frozen=True, slots=True)
class Write:
    """An edit or a command that was not refused and did not fail to apply."""

    turn_id: UUID
    prompt_id: UUID | None
    kind: Literal["edit", "command"]
    # Empty for a command.
    path: str
    # When the model had proposed it, and when its result reached the gateway.
    at: datetime
    ended_at: datetime | None
    # None where the recording does not say.
    applied: bool | None
    lines: list[str]
    removed: list[str]
    # Old and new text that may stand within a longer line.
    replacements: list[tuple[str, str]]


def model_writes(enrollment_id: UUID, since: datetime | None = None) -> list[Write]:
    """Oldest first. A command that writes no text is listed too, for the time that it ran."""
    turns = Turn.objects.filter(enrollment_id=enrollment_id, unseen=False)
    turns = turns.filter(at__gte=since) if since else turns
    ends = dict(turns.filter(kind=Turn.Kind.TOOL_RESULT).values_list("call_turn_id", "at"))
    made = turns.filter(kind__in=[Turn.Kind.EDIT, Turn.Kind.COMMAND]).exclude(applied=False)
    rows = made.values_list("pk", "prompt_id", "kind", "path", "at", "applied", "text")
    scripts: dict[str, ShellText] = {}
    writes = []
    for pk, prompt_id, kind, path, at, applied, text in rows.iterator(chunk_size=200):
        is_edit = kind == Turn.Kind.EDIT
        found = edit_text(text) if is_edit else _command_text(text, scripts)
        if is_edit:
            _note_script(scripts, path, found.lines)
        texts = found.lines, found.removed, found.replacements
        named: Literal["edit", "command"] = "edit" if is_edit else "command"
        writes.append(Write(pk, prompt_id, named, path, at, ends.get(pk), applied, *texts))
    # One result may answer several steps of a call, and is linked to the last of them.
    for index in reversed(range(len(writes) - 1)):
        write, following = writes[index], writes[index + 1]
        if not write.ended_at and write.at == following.at:
            writes[index] = replace(write, ended_at=following.ended_at)
    return writes


def edit_text(diff: str) -> ShellText:
    """What an edit adds and takes away. An empty line stands for each stretch left as it was."""
    found = ShellText(writes=True)
    old: list[str] = []
    for sign, group in groupby(diff.split("\n"), lambda line: line[:1]):
        lines = [line[1:] for line in group]
        if sign == "+":
            found.lines += [*lines, ""]
            found.replacements += [(old[0], lines[0]), (old[-1], lines[-1])] if old else []
        old = lines if sign == "-" else []
        found.removed += old
    found.lines[-1:] = []
    found.replacements = list(dict.fromkeys(found.replacements))
    return found


def _note_script(scripts: dict[str, ShellText], path: str, lines: list[str]) -> None:
    if path.endswith((".sh", *_SCRIPTS)):
        read = shell_text if path.endswith(".sh") else script_text
        scripts[path.rpartition("/")[2]] = read("\n".join(lines))


def _command_text(command: str, scripts: dict[str, ShellText]) -> ShellText:
    """A script that the model wrote does its writing when it is first run."""
    found = shell_text(command)
    for step in shell_steps(command) if scripts else ():
        runs_it = step.program not in ("cat", "chmod", "rm", "ls", "head", "tail", "wc", "ruff")
        for word in step.arguments[:2] if runs_it else ():
            if script := scripts.pop(word.rpartition("/")[2], None):
                found.lines += script.lines
                found.removed += script.removed
                found.replacements += script.replacements
    return found
