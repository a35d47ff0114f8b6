"""The export's data as nested lists, so that no section can be in the JSON and not the page."""

from datetime import date, datetime
from typing import Any

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

TITLES = {
    "review_left_out": "The review is left out",
    "help_questions_left_out": "Questions to the help assistant are left out",
    "candidate": "You",
    "erasure_dates": "When it will be erased",
    "consents": "What you accepted",
    "notes": "Your notes",
    "task_questions": "Your questions to the product owner",
    "snapshots": "Snapshots of your project",
    "snapshot_notes": "Your notes on snapshots",
    "own_test_runs": "Tests that you ran through the script",
    "watch_periods": "When the script was running",
    "scorecards": "Reviewers' scorecards",
    "comments": "Reviewers' comments",
    "line_comments": "Reviewers' comments on your code",
    "interview": "Interview questions, and notes of your answers",
    "feedback": "Feedback for you",
    "masked_identifiers": "Logins and host names that are hidden from blind reviewers",
    "insights": "What a model wrote (advisory)",
    "judgements": "A model's comparisons (advisory)",
    "requests": "Your requests",
    "applications": "Your applications in our applicant-tracking system",
    "application_events": "What that system told us",
    "application_notes": "Notes on your application",
    "access_log": "What was done with your data",
}
# The page shows the notice by itself, and a rubric is the same for everyone.
_SHOWN_ELSEWHERE = {"notice_text", "terms", "rubric"}


def readable_sections(held: dict[str, Any]) -> list[tuple[str, SafeString]]:
    return [
        (TITLES.get(name) or _words(name), _html(value))
        for name, value in held.items()
        if not _is_empty(value)
    ]


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict):
        return not any(value.values())
    return value is None or value in ("", [])


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _html(value: Any) -> SafeString:
    if isinstance(value, dict):
        pairs = (
            (_words(name), _html(item))
            for name, item in value.items()
            if not _is_empty(item) and name not in _SHOWN_ELSEWHERE
        )
        terms = format_html_join("", "<dt>{}</dt><dd>{}</dd>", pairs)
        return format_html('<dl class="facts">{}</dl>', terms)
    if isinstance(value, list):
        between = SafeString("<hr>" if any(isinstance(item, dict) for item in value) else ", ")
        return format_html_join(between, "{}", ((_html(item),) for item in value))
    if isinstance(value, datetime):
        return escape(f"{value:%d %b %Y, %H:%M} UTC")
    if isinstance(value, date):
        return escape(f"{value:%d %b %Y}")
    if isinstance(value, bool):
        return escape("Yes" if value else "No")
    return format_html_join(SafeString("<br>"), "{}", ((line,) for line in str(value).split("\n")))
