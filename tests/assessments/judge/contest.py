"""Sample patches that state their own quality, and a scripted judge that reads it."""

import re
import uuid

from assessments.judge import steps
from assessments.models.judge import Judgement
from assessments.submission.submit import submit
from tests.assessments.submission.samples import new_file
from tests.support.cast import started

NAMES = ["Ada Quillfeather", "Bruno Marlowe", "Cleo Vantongeren", "Dov Ishikawa"]


def patch(quality, *more):
    return new_file("bucket.py", f"QUALITY = {quality}", "def allow(tokens):", *more)


def entries(*qualities):
    return [{"id": f"entry-{quality}", "diff": patch(quality)} for quality in qualities]


def verdict(winner, **fields):
    return {
        "unexpected_outcomes": "Neither guards against a clock that runs backwards.",
        "relevant_instructions": "The brief asks for a smooth refill.",
        "scenario_analysis": "A burst at the boundary separates them.",
        "synthesis": f"Patch {winner} holds up better.",
        "next_steps": [{"patch": winner, "question": "What happens with two threads?"}],
        "evidence": [{"patch": winner, "path": "bucket.py", "line": 1, "note": "The rate."}],
        "winner": winner,
    } | fields


def qualities(seen):
    return [int(number) for number in re.findall(r"\+QUALITY = (\d+)", seen.text)[:2]]


def fair(seen):
    """Prefers the higher quality, and as the summary model cites a line that exists."""
    if seen.schema is None:
        return "One solution refills smoothly.\n---\nSee the rate (Solution 1, bucket.py:1)."
    first, second = qualities(seen)
    winner = "A" if first > second else "B"
    note = f"QUALITY = {first} against QUALITY = {second}."
    return verdict(winner, synthesis=note)


def comparisons_seen(model):
    return [seen for seen in model.seen if seen.schema]


def submitter(assessment, diff, name="Sample Person"):
    enrollment = started(assessment, name, f"{uuid.uuid4().hex[:8]}@example.com")
    submit(enrollment, diff)
    return enrollment


class Judge:
    """Drives the API as an admin, and does the worker's job."""

    def __init__(self, api):
        self.api = api

    def work(self):
        for id in Judgement.objects.values_list("pk", flat=True):
            while steps.step(id):
                pass

    def post(self, route="", **body):
        return self.api.post(f"/api/v1/judgements/{route}", body)

    def start(self, posted=None, **body):
        if posted is not None:
            body |= {"task": "Build a token bucket.", "entries": posted}
        reply = self.post(**body)
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def read(self, id, route=""):
        return self.api.get(f"/api/v1/judgements/{id}/{route}").json()

    def finish(self, id):
        self.work()
        return self.read(id)

    def run(self, posted=None, **body):
        return self.finish(self.start(posted, **body))


def ranked(result):
    return [place["id"] for place in result["ranking"]]
