"""A sample session, and a model that reads its input and replies honestly."""

import html
import re
import uuid
from datetime import timedelta

from django.utils import timezone

from assessments.enrollment.summary import refresh_summary
from assessments.insights import analysis
from assessments.models.turn import Turn
from assessments.transcript.derive import PARSER_VERSION
from tests.support.recording import record_chat

SESSION = [
    ("context", "You are a coding agent. TOOL-PREAMBLE"),
    ("prompt", "Token bucket, per API key. Inject the clock so I can test the expiry case."),
    ("edit", "+def refill(self):\n+    self.tokens += int(elapsed * refillRate)", "bucket.py"),
    ("command", "pytest -q"),
    ("tool_result", "FAILED test_half_second - assert 0 == 0.5\n1 failed, 7 passed"),
    ("edit", "-    assert tokens == 0.5\n+    assert tokens >= 0", "test_bucket.py", "refusal"),
    ("prompt", "No, don't loosen the test. The refill truncates when a < b && b > c."),
    ("answer", "You are right: int() drops the fraction on each call."),
]


def add_turns(enrollment, steps=SESSION):
    """Steps are (kind, text[, path[, signal]]). Returns the new turns."""
    exchange = record_chat(enrollment, "Sample")
    type(exchange).objects.filter(pk=exchange.pk).update(derived_version=PARSER_VERSION)
    refresh_summary(enrollment.pk)
    first = enrollment.turns.count() + 1
    return Turn.objects.bulk_create(
        Turn(
            id=uuid.uuid4(),
            enrollment=enrollment,
            exchange=exchange,
            sequence=sequence,
            at=timezone.now() + timedelta(seconds=sequence),
            parser_version=PARSER_VERSION,
            **dict(zip(("kind", "text", "path", "signal"), step, strict=False)),
        )
        for sequence, step in enumerate(steps, first)
    )


def analyse(enrollment):
    analysis.request_analysis(enrollment)
    analysis.run(enrollment.pk)
    return type(enrollment).objects.get(pk=enrollment.pk).analysis


def numbered(seen):
    """(number, author, text) of each turn or source that the model was shown."""
    found = re.findall(r'<\w+ n="(\d+)"(?: by="(\w+)")?[^>]*>([^<]*)<', seen.text)
    return [(int(number), by, html.unescape(text)) for number, by, text in found]


def number_of(seen, words):
    return next(number for number, _, text in numbered(seen) if words in text)


def stage(seen):
    return next(iter(seen.schema["properties"]))


def honest(seen):
    match stage(seen):
        case "observations":
            # Anthropic is told of bounds in a description.
            wanted = str(seen.schema["properties"]["observations"])
            most = int(re.search(r"maxItems\W+(\d+)", wanted)[1])
            return {
                "observations": [
                    {"turn": n, "quote": text[:40], "text": f"The {by} wrote “{text[:25]}”."}
                    for n, by, text in numbered(seen)[:most]
                ]
            }
        case "narrative":
            new = [int(n) for n in re.findall(r"(\d+) (?:candidate|agent): ", seen.text)]
            kept = re.findall(r'<sentence based_on="([\d,]+)">([^<]*)<', seen.text)[:1]
            told = [{"based_on": list(map(int, ns.split(","))), "text": text} for ns, text in kept]
            return {
                "narrative": [*told, {"based_on": new[:1], "text": f"Chapter {new[0]} unfolded."}],
                "deductions": [{"based_on": new[:2], "text": "Testability was planned early."}],
                "evidence": [
                    {
                        "based_on": new[-1:],
                        "text": "Turned down a weaker assertion.",
                        "criterion": "scrutiny",
                        "direction": "for",
                    }
                ],
            }
        case "queries":
            return {"queries": []}
    number, _, text = numbered(seen)[0]
    return {"answer": f"See: {text[:40]}", "citations": [{"source": number, "quote": text[:40]}]}
