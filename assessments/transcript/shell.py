"""What a command line does to files: which it writes out whole, and which it may change."""

import posixpath
import re
import shlex
from dataclasses import replace

from assessments.transcript.edits import Edit, patch_edits, replacement, text_lines, unified_edits
from assessments.transcript.shell_writes import MAX_NESTING, Step, shell_steps, shell_text

_HEREDOC = re.compile(r"(?<!<)<<-?[ \t]?(['\"]?)(\w{1,40})\1")
_REWRITES = re.compile(
    r"\b(?:fmt|format|gofmt|goimports|rustfmt|prettier|black|isort|rubocop|pint|pre-commit|codegen"
    r"|generate|lint:fix|fix|install|patch|apply_patch|mv|cp|rsync|make|just)\b|--write\b"
    r"|\bgit (?:checkout|restore|reset|stash|apply|revert|merge|rebase|pull|switch|commit)\b"
    r"|\b(?:npm|pnpm|yarn|uv|cargo|poetry|go) (?:add|remove|mod|i)\b"
)
_SCRIPT_RUNNERS = ("python", "python3", "node", "sh", "bash", "ruby")


def argv_line(words: list[str]) -> str:
    """A program and its arguments as one would type them."""
    if len(words) == 3 and words[1] in ("-c", "-lc") and words[0].endswith("sh"):
        return words[2]
    if len(words) == 2 and words[0] == "apply_patch":
        return f"apply_patch <<'PATCH'\n{words[1]}\nPATCH"
    return shlex.join(words)


def shell_edits(command: str, depth: int = 0) -> list[Edit]:
    """Files written or patched from a here-document."""
    steps = shell_steps(command) if "<<" in command else []
    programs = {step.program for step in steps}
    takes_diff = any(map(_takes_diff, steps))
    edits, folder = [], ""
    for step in steps:
        body, found = "\n".join(step.fed), []
        files = [path for path in step.outputs if not path.startswith("/dev/")]
        if step.program == "cd":
            folder = _within(folder, "".join(step.arguments[1:2]) or "~")
        elif step.program in ("sh", "bash", "zsh") and depth < MAX_NESTING:
            found = shell_edits(body or step.words[-1], depth + 1)
        elif body and files and step.program in ("cat", "tee"):
            found = [Edit(files[0], replacement("", body))]
        elif body and programs & {"apply_patch", "applypatch"}:
            found = patch_edits(body)
        elif body and takes_diff:
            found = unified_edits(text_lines(body))
        edits += [replace(edit, path=_within(folder, edit.path)) for edit in found]
    return edits


def may_change_files(command: str) -> bool:
    """Whether a file that changed while this ran could well have been changed by it."""
    return (
        shell_text(command).writes
        or bool(_REWRITES.search(command))
        or any(map(_runs_a_script, shell_steps(command)))
    )


def without_heredocs(command: str) -> str:
    """The command with its here-documents emptied."""
    kept = []
    lines = iter(command.split("\n"))
    for line in lines:
        kept.append(line)
        if heredoc := _HEREDOC.search(line):
            kept.append(next((fed for fed in lines if fed.strip() == heredoc[2]), ""))
    return "\n".join(kept)


def _takes_diff(step: Step) -> bool:
    applies = step.program == "patch" or step.arguments[:2] == ["git", "apply"]
    return applies and not {"--check", "--dry-run"} & set(step.words)


def _runs_a_script(step: Step) -> bool:
    first = "".join(step.arguments[1:2])
    is_script = step.program in _SCRIPT_RUNNERS and "." in first and not first.startswith("-")
    return (is_script or step.program.endswith(".sh")) and "test" not in " ".join(step.words)


def _within(folder: str, path: str) -> str:
    if not folder or path.startswith(("/", "~", "$")):
        return path
    return posixpath.normpath(f"{folder[:1000]}/{path}")
