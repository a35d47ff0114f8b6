"""What can be said of a patch before any model is asked."""

import hashlib
import json
from dataclasses import dataclass

from assessments.diffs.changes import FileChange
from assessments.diffs.generated import is_generated
from assessments.diffs.parser import DiffError, DiffTooLarge, parse_diff, text_lines
from assessments.llm.injection import aimed_at_grader


@dataclass(frozen=True)
class Screening:
    # Equal for patches that make the same changes, whatever their headers or order of files.
    digest: str
    # Why the patch is not worth comparing, or empty.
    problem: str
    # Passages that address the judge.
    flags: list[str]


def screen(diff: bytes | str) -> Screening:
    """Raises DiffTooLarge, which is the sender's mistake rather than a weak entry."""
    try:
        files = parse_diff(diff)
    except DiffTooLarge:
        raise
    except DiffError as error:
        text = "\n".join(text_lines(diff))
        return Screening(_digest(text), f"The patch is unparsable. {error}", aimed_at_grader(text))
    problem = ""
    if all(map(_changes_nothing, files)):
        problem = "The patch is empty: it changes nothing."
    elif all(map(is_generated, files)):
        problem = "The patch changes only generated files, such as lock files or build output."
    written = [change.path for change in files]
    written += [line.text for change in files for line in change.lines if line.sign != "-"]
    digest = _digest(sorted(json.dumps(_essence(change)) for change in files))
    return Screening(digest, problem, aimed_at_grader("\n".join(written)))


def _changes_nothing(change: FileChange) -> bool:
    untouched = change.status == "modified" and change.old_mode == change.new_mode
    return untouched and change.added == change.removed == 0


def _essence(change: FileChange) -> object:
    lines = [
        (line.old_number, line.new_number, line.text) for line in change.lines if line.sign != " "
    ]
    mode = change.new_mode if change.status == "modified" else ""
    blob = change.blob[:7] if change.binary else ""
    return [change.path, change.old_path, change.status, mode, blob, lines]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
