"""What a candidate may learn of the checks, and results as their data."""

import io
import json
import zipfile

import pytest
from django.core import serializers
from django.utils import timezone

from assessments import audit
from assessments.checks.curve import curve
from assessments.enrollment import lifecycle
from assessments.models.checks import CheckPlan, CheckRun
from assessments.models.enrollment import Enrollment
from assessments.models.retention import Scope
from assessments.models.review import Feedback
from assessments.privacy import erasure, passages, requests
from assessments.privacy.export import export_chunks
from assessments.review import interview
from tests.assessments.judge.conftest import judge, model  # noqa: F401
from tests.assessments.judge.contest import comparisons_seen, verdict
from tests.support.cast import started
from tests.support.checks import HIDDEN_MESSAGE, TESTS, give_task, hand_in, name_of, report
from tests.support.checks import code as sample_code
from tests.support.dialogues import user, wire
from tests.support.sessions import load_session
from tests.support.snapshots import snap
from tests.walls.conftest import within_one_transaction  # noqa: F401
from tests.walls.test_routes import Caller, calls
from tests.walls.world import link_token

pytestmark = pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")

HIDDEN = ("wolfram", "tungsten", "refund_part")
QUOTATION = f"Fails {name_of('refund_part')} (test_refund_part): {HIDDEN_MESSAGE}."


def exported(enrollment):
    enrollment.refresh_from_db()
    with zipfile.ZipFile(io.BytesIO(b"".join(export_chunks(enrollment)))) as archive:
        return json.loads(archive.read("data.json"))


def decide(enrollment, admin, note=""):
    lifecycle.decide(enrollment, audit.Actor("page", admin), decision="advance", note=note)


class OwnPages:
    """The addresses of one candidate's routes."""

    def __init__(self, enrollment):
        snapshot = enrollment.snapshots.get(number=2)
        self.known = {
            "token": link_token(enrollment),
            "turn_id": enrollment.turns.first().pk,
            "snapshot_id": snapshot.pk,
            "number": snapshot.number,
            "document_name": "status",
        }

    def address(self, route, token):
        return "/" + route.replace("<", "{").replace(">", "}").format(**self.known)

    def query(self, route):
        return ""


@pytest.mark.usefixtures("within_one_transaction")
@pytest.mark.parametrize("decided", [False, True])
def test_no_route_of_theirs_shows_a_hidden_test_or_the_curve(ada, admin, runner, decided):
    [turn, *_] = load_session(ada, [wire([user("Sample prompt.")], "Sample answer.")])
    for passing in (TESTS[:2], TESTS[:1], TESTS[:3]):
        snap(ada, {"tab.py": sample_code(*passing)})
    hand_in(ada, *TESTS[:3])
    runner.drain()
    assert curve(ada).steps[1].broke
    ada.comments.create(author=admin, turn_id=turn.pk, text=QUOTATION)
    ada.scorecards.create(reviewer=admin, note=QUOTATION, ratings={"a": {"note": QUOTATION}})
    cited = f"check:{ada.submissions.get().check_runs.get().pk}"
    interview.add_question(ada, audit.Actor("page", admin), QUOTATION, cited)
    if decided:
        decide(ada, admin, QUOTATION)
        Feedback.objects.create(enrollment=ada, text=QUOTATION, released_at=timezone.now())

    caller, shown = Caller(OwnPages(ada), enrollment=ada), {}
    for route, method in calls():
        if route.startswith(("c/<token>/", "api/v1/me/")):
            shown[method, route] = caller.call(route, method)
    assert not [call for call, reply in shown.items() if reply.status == 500]
    assert "fails [hidden check]" in " ".join(reply.text for reply in shown.values())
    for marker in (*HIDDEN, "checks_broke", "stopped passing", "passed again", "of 4 checks"):
        assert not [call for call, reply in shown.items() if marker in reply.text], marker
    with_totals = {route for (_, route), reply in shown.items() if "splitting" in reply.text}
    assert with_totals == ({"c/<token>/export/"} if decided else set())


def test_the_export_confirms_no_guess_at_a_hidden_tests_name(ada, runner):
    requests.ask(ada, "correction", QUOTATION)
    ada.rights_requests.update(answer=QUOTATION)
    [asked] = exported(ada)["requests"]
    assert asked["text"] == QUOTATION
    assert asked["answer"] == "Fails [hidden check] ([hidden check]): [hidden check]."


def test_their_totals_come_once_they_can_no_longer_submit(ada, admin, runner):
    hand_in(ada, *TESTS[:3])
    runner.drain()
    assert "withheld" in exported(ada)["checks"][0]
    # Withdrawing can be undone.
    lifecycle.withdraw(ada)
    assert "withheld" in exported(ada)["checks"][0]
    lifecycle.undo_withdrawal(ada)
    decide(ada, admin)
    assert exported(ada)["checks"] == [
        {
            "version": 1,
            "state": "done",
            "cause": "",
            "passed": 3,
            "total": 4,
            "requirements": [
                {"name": "Splitting", "passed": 2, "total": 2},
                {"name": "Refunds", "passed": 1, "total": 2},
            ],
        }
    ]


def test_the_judge_gets_totals_alone_and_its_words_wait(assessment, admin, runner, judge, model):  # noqa: F811
    assessment.model_analysis = True
    assessment.save()
    ada, bruno = (started(assessment, "Sample", f"{name}@example.com") for name in "ab")
    hand_in(ada, *TESTS[:3])
    runner.drain()
    hand_in(bruno, "split_odd")
    runner.finish(runner.next_job(), {"ending": "setup_failed"})
    asked = [{"patch": side, "question": f"Why 1 of 2? {QUOTATION}"} for side in "AB"]
    model.always = lambda seen: verdict("A", next_steps=asked) if seen.schema else "Sample."
    judge.run(assessment=assessment.slug)

    for seen in comparisons_seen(model):
        assert "Hidden tests passed: 3 of 4.\nSplitting: 2 of 2" in seen.text
        assert "could not be run" in seen.text
        assert not [marker for marker in HIDDEN if marker in seen.text]
    assert "Why 1 of 2?" not in str(exported(ada))
    decide(ada, admin)
    held = str(exported(ada)["judgements"])
    assert "Why 1 of 2?" in held
    assert not [marker for marker in HIDDEN if marker in held]


@pytest.mark.usefixtures("within_one_transaction")
def test_erasure_takes_their_results_and_leaves_the_trial(ada, runner):
    snap(ada, {"tab.py": sample_code("split_odd")})
    hand_in(ada)
    runner.drain()
    hand_in(ada, "split_odd")
    job = runner.next_job()
    erasure.begin(ada, Scope.CONTENT, "admin", audit.SYSTEM)
    erasure.finish()
    assert runner.call(job, "result", report({})).status_code == 409
    assert runner.next_job() is None
    assert list(CheckRun.objects.values_list("enrollment", flat=True)) == [None, None]
    assert not CheckPlan.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_removed_passage_leaves_the_results_and_their_texts_go(ada, runner, read):
    passage = "my bank PIN is 73914"
    snap(ada, {"tab.py": sample_code("split_odd", more=f"# {passage}")})
    runner.finish(runner.next_job(), report({"split_odd": True}) | {"output": passage})
    hand_in(ada, more=f"# {passage}")
    runner.finish(runner.next_job(), report(dict.fromkeys(TESTS, False), "'my b...is 73914'"))
    requests.ask_for_removal(Enrollment.objects.get(pk=ada.pk), passage)
    passages.remove_waiting_passages()
    assert "73914" not in serializers.serialize("json", CheckRun.objects.all())
    assert runner.drain() == 0
    assert [row["passed"] for row in read(ada)] == [0, 1]


def test_they_are_told_beforehand_what_is_installed(assessment, invited, client):
    home = f"/c/{link_token(invited)}/"
    assert "How your code is run" not in client.get(home).text
    give_task(assessment, setup="pip install -r requirements.txt", image="python:3.12")
    working = started(assessment, "Ada Sample", "ada@example.com")
    for page in (client.get(home).text, client.get(f"/c/{link_token(working)}/").text):
        for words in ("with no network", "pip install -r requirements.txt", "python:3.12"):
            assert words in page
