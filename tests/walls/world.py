"""An install with a row behind every route, and the address of each."""

import re

from django.utils import timezone

from assessments import audit
from assessments.enrollment.links import portal_url
from assessments.models.assessment import StarterArchive
from assessments.models.checks import Runner
from assessments.models.integrations import Integration
from assessments.models.llm import ModelCall, ModelRole
from assessments.models.outbox import Webhook
from assessments.models.review import Scorecard
from assessments.review.comments import add_comment, add_line_comment
from assessments.review.interview import add_question
from assessments.team.tokens import issue_token
from proxy.models import Exchange, PriceOverride
from tests.assessments.privacy.populating import populate
from tests.support.cast import started

# Searches ask for the first word of a phrase, and the second shows a leak.
WORDS, OTHER_WORDS = "zebra lantern", "zebra compass"
# Said to the assistant, which reviewers never see.
CONFIDED = "marmalade"
LINES = "lines:1:1:1-1"
NAME, EMAIL = "Ada Quillfeather", "ada.q@example.com"


class World:
    """Everything that Hermes could call is `provider`."""

    def __init__(self, assessment, admin, reviewer, provider, words=WORDS):
        self.assessment = assessment
        assessment.model_analysis = assessment.record_workspace = True
        assessment.save()
        assessment.upstreams.update(base_url=provider.url)
        self.upstream = assessment.upstreams.get()
        for role in ("summary", "ask", "judge", "assistant"):
            ModelRole.objects.create(role=role, upstream=self.upstream, model="gpt-4o")
        StarterArchive.objects.create(assessment=assessment, file_name="start.zip", data=b"PK")

        self.candidate = populate(started(assessment, NAME, EMAIL), admin, words)
        other = started(assessment, "Bruno Marlowe", "bruno@example.com")
        self.other = populate(other, admin, OTHER_WORDS)
        self.candidate.assistant_messages.create(question=CONFIDED, reply=CONFIDED)
        Webhook.objects.update(url=provider.url)
        integration = Integration.objects.get()
        integration.api_base_url, integration.credentials = provider.url, {"api_key": "sample"}
        integration.save()
        issue_token(reviewer, audit.SYSTEM)
        self.rows = self._rows(reviewer)

    def _rows(self, reviewer):
        """What stands for each parameter, by its name or else by the word before it."""
        candidate, assessment = self.candidate, self.assessment
        turn = candidate.turns.first()
        actor = audit.Actor("page", reviewer)
        comment = add_comment(candidate, actor, turn.pk, f"On {WORDS}")
        # Opinions open to a reviewer who has scored, and answers to whoever asked.
        for scored in (candidate, self.other):
            scored.scorecards.create(reviewer=reviewer)
        Scorecard.objects.update(submitted_at=timezone.now())
        assessment.questions.update(asked_by=reviewer)
        candidate.observations.update(kind="explicit", turn_ids=[str(turn.pk)])
        by_word = {
            "enrollment enrollments enrollment_id candidates privacy": candidate,
            "exchanges exchange_id": Exchange.objects.get(account_id=candidate.pk),
            "judgements judgement_id": self._judgement_of_both(),
            "turn_id": turn,
            "receipt_id": self._receipt(),
            "comment_id": comment,
            "line_comment_id": add_line_comment(candidate, actor, LINES, f"On {WORDS}"),
            "question_id": add_question(candidate, actor, f"On {WORDS}?", LINES),
            "snapshot_id": candidate.snapshots.get(number=1),
            "other_id": self.other,
            "observation_id": candidate.observations.get(),
            "token_id": reviewer.api_tokens.get(),
            "assessment": assessment,
            "document": assessment.documents.create(title="Guide", text="Look for tests."),
            "modelcall": ModelCall.objects.get(subjects__enrollment=candidate),
            "mail": candidate.mails.first(),
            "requests": candidate.rights_requests.get(),
            "delivery webhook-deliveries": candidate.deliveries.first(),
            "webhook webhooks": Webhook.objects.get(),
            "upstream upstreams providers": self.upstream,
            "integrations": Integration.objects.get(),
            "integration-events": candidate.application_events.get(),
            "integration-notes": candidate.applications.get().notes.first(),
            "staff": reviewer,
            "runners jobs": Runner.objects.create(name="sample"),
            "priceoverride prices": PriceOverride.objects.create(
                model="sample", input_micros=1, output_micros=2
            ),
        }
        named = {"slug": assessment.slug, "role": "ask", "left": 1, "right": 2}
        named |= {"prompts": "judge.compare", "documents": "status", "kind": "ashby"}
        return named | {word: row.pk for names, row in by_word.items() for word in names.split()}

    def _receipt(self):
        done = {"scope": "content", "cause": "admin", "finished_at": timezone.now()}
        return self.candidate.erasure_receipts.create(**done)

    def _judgement_of_both(self):
        judgement = self.candidate.judge_entries.get().judgement
        self.other.judge_entries.get().judgement.delete()
        judgement.entries.filter(key="b").update(
            enrollment=self.other, submission=self.other.submissions.get(), digest="b"
        )
        judgement.entries.update(placed=True)
        for comparison in judgement.comparisons.all():
            comparison.reflection |= {"evidence": [], "next_steps": []}
            comparison.save()
        judgement.state, judgement.reasoning_covers = "done", [1, 2]
        judgement.reasoning = f"{judgement.reasoning}\n---\n{judgement.reasoning}"
        judgement.finished_at = timezone.now()
        judgement.save()
        return judgement

    def query(self, route):
        """What a page needs before it shows anything."""
        if route.endswith("/ask/"):
            return f"?thread={self.candidate.questions_concerning.get().thread}"
        return {
            "search": "?q=zebra",
            "evidence": f"?ref={LINES}",
            "chapter": "?prompt=1&first=1&last=1",
            "side-by-side": f"?candidate={self.candidate.pk}&candidate={self.other.pk}",
        }.get(route.rstrip("/").rpartition("/")[2], "")

    def address(self, route, token=""):
        known = {**self.rows, "token": token}

        def filled(found):
            before, name = found[1], found[2]
            return f"{before}/{known[name] if name in known else known[before]}"

        route = re.sub(r"\(\?P<\w+>(\w*).*", r"\1/", route)
        while "<" in route:
            route = re.sub(r"([\w-]+)/<(\w+)>", filled, route, count=1)
        return "/" + route.replace("admin//", "admin/nowhere/")


def link_token(enrollment):
    return portal_url(enrollment).split("/")[-2]
