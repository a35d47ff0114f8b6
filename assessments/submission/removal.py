"""Takes a passage out of a candidate's submissions, at their request."""

from assessments.diffs.parser import DiffError, parse_diff, text_lines
from assessments.models.enrollment import Enrollment
from proxy.archive.passages import passage_finder
from proxy.archive.rewriting import Finder, Span, replace

_SIGNS = ("+", "-", " ")


def remove_passage(enrollment: Enrollment, passage: str) -> bool:
    """True if any version held it. Raises ValueError for a passage of unfit length."""
    find = passage_finder(passage)
    found = False
    for submission in enrollment.submissions.all():
        diff = _without(bytes(submission.diff), find)
        reflection = {key: replace(text, find(text)) for key, text in submission.reflection.items()}
        if (diff, reflection) != (bytes(submission.diff), submission.reflection):
            submission.diff, submission.reflection = diff, reflection
            submission.save(update_fields=["diff", "reflection"])
            found = True
    return found


def _without(diff: bytes, find: Finder) -> bytes:
    """Every line keeps its place and its sign, so that the hunks still add up."""
    lines = text_lines(diff)
    text = "\n".join(lines)
    spans = find(text)
    if not spans:
        return diff
    in_place = [span._replace(mark=_mark_for(text, span)) for span in spans]
    cleaned = replace(text, in_place).split("\n")
    try:
        parse_diff("\n".join(cleaned))
    except DiffError:
        # The passage is also part of git's own wording, which has to stay.
        cleaned = [
            new if _is_content(old) else old for old, new in zip(lines, cleaned, strict=True)
        ]
    return ("\n".join(cleaned) + "\n").encode()


def _mark_for(text: str, span: Span) -> str:
    first, *later = text[span.start : span.end].split("\n")
    starts_line = text[span.start - 1 : span.start] in ("", "\n")
    return "\n".join([(_sign(first) if starts_line else "") + span.mark, *map(_sign, later)])


def _sign(line: str) -> str:
    return line[0] if line.startswith(_SIGNS) else ""


def _is_content(line: str) -> bool:
    return line.startswith(_SIGNS) and not line.startswith(("--- ", "+++ "))
