import json

import pytest
from django.apps import apps
from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from assessments.enrollment import lifecycle
from assessments.insights.privacy import export_insights, forget_insights
from assessments.llm import transport
from assessments.llm.roles import target_for
from assessments.models.documents import Document
from assessments.models.insights import Question
from assessments.submission.submit import submit
from tests.assessments.insights.sample import add_turns, analyse, honest, number_of, numbered
from tests.assessments.llm.scripted import Fail
from tests.support.cast import api_for, pages_for, started

ACROSS = "/api/v1/assessments/limiter/ask/"
BRUNO = [("prompt", "Check the expiry of a zebra-striped key, please.")]
FILLER = [("answer", f"Routine step {n}.") for n in range(5)]


def route(enrollment):
    return f"/api/v1/enrollments/{enrollment.pk}/ask/"


def ask(user, url, question, **fields):
    reply = api_for(user).post(url, {"question": question, **fields})
    assert reply.status_code == 200, reply.text
    return reply.json()


def citing(*pairs, answer="They did."):
    return lambda seen: {
        "answer": answer,
        "citations": [
            {"source": number_of(seen, at) if isinstance(at, str) else at, "quote": quote}
            for at, quote in pairs
        ],
    }


@pytest.mark.parametrize("kind", ["openai", "anthropic", "gemini"])
def test_planned_searches_and_the_question_find_the_evidence(
    reviewer, candidate, turns, model, kind
):
    model.assign("ask", kind=kind)
    model.say({"queries": ["refill rate"]}, citing(("refillRate", "int(elapsed * refillRate)")))
    answer = ask(reviewer, route(candidate), "Was anything FAILED?")
    assert (answer["answer"], answer["supported"]) == ("They did.", True)
    assert answer["citations"] == [str(turns[2].pk)]
    assert answer["queries"] == ["Was anything FAILED?", "refill rate"]
    sent = [text for _, _, text in numbered(model.seen[1])]
    assert turns[4].text in sent
    assert [excerpt["text"] for excerpt in answer["context"]] == sent
    assert api_for(reviewer).get(route(candidate)).json()["results"] == [answer]


@pytest.mark.parametrize(
    "citation", [("expiry", "wrote a fuzz test"), (999, "Inject the clock"), ("expiry", "")]
)
def test_an_answer_without_a_true_quote_is_unsupported(reviewer, candidate, turns, model, citation):
    model.say(honest, citing(citation))
    answer = ask(reviewer, route(candidate), "Did they test expiry?")
    assert (answer["supported"], answer["citations"], answer["dropped_citations"]) == (False, [], 1)


def test_a_models_own_words_cannot_be_cited(admin, candidate, turns, model):
    analyse(candidate)
    everything = [(number, "Testability was planned early") for number in range(1, 12)]
    model.say(honest, citing(*everything))
    assert not ask(admin, route(candidate), "Was testability planned?")["supported"]
    assert "<note>Testability was planned early.</note>" in model.seen[-1].text


def test_advice_on_hiring_is_removed(reviewer, candidate, turns, model):
    model.say(honest, citing(("expiry", "test the expiry"), answer="They tested it. Hire them."))
    answer = ask(reviewer, route(candidate), "Should we?")
    assert answer["answer"] == "They tested it."
    assert "beyond work conduct" in answer["notes"][0]


def test_the_submission_and_documents_are_searched(reviewer, assessment, candidate, turns, model):
    submit(candidate, "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x\n+jitter = 5\n", "I cut the jitter.")
    Document.objects.create(assessment=assessment, title="Guide", text="# Load\nExpect jitter.")
    other = type(assessment).objects.create(slug="other", title="Other")
    Document.objects.create(assessment=other, title="Theirs", text="Secret jitter notes.")
    model.say(honest, citing(("Expect", "Expect jitter")))
    answer = ask(reviewer, route(candidate), "jitter?")
    found = {(e["source"], e["label"]) for e in answer["context"] if "jitter" in e["text"]}
    assert found == {
        ("submission", "a.py"),
        ("submission", "Reflection"),
        ("document", "Guide · Load"),
    }
    assert (answer["supported"], answer["citations"]) == (True, [])


def test_opinion_and_flagged_observations_are_not_retrieved(reviewer, candidate, turns, model):
    analyse(candidate)
    opinion = candidate.observations.get(kind="deductive")

    def is_retrieved():
        context = ask(reviewer, route(candidate), "Was testability planned?")["context"]
        return opinion.text in [excerpt["text"] for excerpt in context]

    assert not is_retrieved()
    candidate.scorecards.create(reviewer=reviewer, submitted_at=timezone.now())
    assert is_retrieved()
    opinion.flags.create(enrollment=candidate, author=reviewer)
    assert not is_retrieved()


def test_a_follow_up_carries_the_conversation(admin, reviewer, candidate, turns, model):
    first = ask(reviewer, route(candidate), "Did they test expiry?")
    second = ask(reviewer, route(candidate), "Why?", thread=first["thread"])
    assert second["thread"] == first["thread"]
    for seen in model.seen[2:]:
        assert "<asked>Did they test expiry?</asked>" in seen.text
    borrowed = {"question": "Why?", "thread": first["thread"]}
    assert api_for(admin).post(route(candidate), borrowed).status_code == 400
    assert api_for(admin).get(route(candidate)).json()["results"] == []


def test_the_same_question_is_paid_for_once(reviewer, candidate, turns, model):
    answers = [ask(reviewer, route(candidate), "Did they test expiry?")["answer"] for _ in "ab"]
    assert (len(model.seen), len(set(answers))) == (2, 1)


@pytest.mark.parametrize("question", ["", " ", "x" * 2001, None, ["a"]])
def test_an_unfit_question_is_refused_before_any_call(reviewer, candidate, model, question):
    assert api_for(reviewer).post(route(candidate), {"question": question}).status_code == 400
    assert model.seen == []


def test_a_failure_is_kept_with_a_retry(reviewer, candidate, turns, model):
    model.say(honest, *[Fail(503)] * 3)
    reply = api_for(reviewer).post(route(candidate), {"question": "Expiry?"})
    assert (reply.status_code, "503" in reply.json()["detail"]) == (502, True)
    pages, tab = pages_for(reviewer), f"/admin/review/{candidate.pk}/ask/"
    thread = {"thread": Question.objects.get().thread}
    assert "Retry" in pages.get(tab, thread).text
    assert "Retry" not in pages.post(tab, {"question": "Expiry?", **thread}, follow=True).text
    assert Question.objects.get().supported
    assert len(model.seen) == 5


def test_across_an_assessment_only_open_sessions_are_searched(
    admin, outsider, assessment, candidate, other_candidate, turns, model
):
    add_turns(other_candidate, BRUNO)
    assert api_for(outsider).post(ACROSS, {"question": "Who?"}).status_code == 404
    candidate.reviewers.add(outsider)
    ask(outsider, ACROSS, "Who tested expiry?")
    assert "zebra" not in model.seen[-1].text
    assert api_for(outsider).post(route(other_candidate), {"question": "x"}).status_code == 404

    other_candidate.consents.update(terms=other_candidate.consent.terms | {"model_analysis": False})
    assert "consent" in ask(admin, ACROSS, "Who checked expiry?")["notes"][0]
    assert "zebra" not in model.seen[-1].text


def test_a_talkative_candidate_does_not_crowd_out_the_rest(admin, assessment, model):
    model.assign("ask", context_tokens=4000)
    people = [started(assessment, f"Sample {n}", f"s{n}@example.com") for n in range(6)]
    add_turns(people[0], [("prompt", f"{n} " + "expiry test " * 90) for n in range(20)])
    for person in people[1:]:
        add_turns(person, [*FILLER, ("prompt", "Cover expiry too."), *FILLER])
    context = ask(admin, ACROSS, "Who tested expiry?")["context"]
    assert {str(person.pk) for person in people} <= {excerpt["enrollment"] for excerpt in context}
    assert len(model.seen[-1].text) <= target_for("ask").input_chars
    assert people[3].audit_entries.filter(action="viewed", user=admin).exists()


def test_names_reach_no_model_and_no_blind_reviewer(admin, reviewer, assessment, candidate, model):
    add_turns(candidate, [("prompt", "Ada here, login aquillfeather: test the expiry.")])
    ask(admin, ACROSS, "Did Ada Quillfeather test expiry?")
    assert f"<question>Did {candidate} test expiry?" in model.seen[-1].text
    assessment.blind_review = True
    assessment.save()
    answer = ask(reviewer, ACROSS, "Did Ada test expiry?")
    assert "<question>Did Corwen test expiry?" in model.seen[-1].text
    assert not any("Ada" in seen.text for seen in model.seen)
    page = pages_for(reviewer).get("/admin/cohorts/limiter/ask/", {"thread": answer["thread"]})
    assert "test the expiry" in page.text
    assert "quillfeather" not in (page.text + json.dumps(answer)).lower()


def test_a_withdrawn_candidates_words_leave_stored_answers(
    admin, candidate, other_candidate, turns, model
):
    add_turns(other_candidate, BRUNO)
    model.say(honest, citing(("zebra", "zebra-striped key"), answer="A zebra-striped key."))
    first = ask(admin, ACROSS, "Any stripes?")
    ask(admin, ACROSS, "And the clock?", thread=first["thread"])
    page = lambda: pages_for(admin).get("/admin/cohorts/limiter/ask/", {"thread": first["thread"]})  # noqa: E731
    assert "zebra" in page().text
    lifecycle.withdraw(other_candidate)
    assert "zebra" not in page().text
    assert api_for(admin).get(ACROSS).json()["results"] == []
    ask(admin, ACROSS, "Who tested expiry?")
    assert "zebra" not in model.seen[-1].text
    lifecycle.undo_withdrawal(other_candidate)
    assert "zebra" in page().text


def test_semantic_search_finds_what_words_miss(reviewer, candidate, model):
    add_turns(candidate, [*FILLER * 6, ("answer", "Guard it with a mutex."), *FILLER])

    def finds_it(question):
        context = ask(reviewer, route(candidate), question)["context"]
        return any("mutex" in excerpt["text"] for excerpt in context)

    assert not finds_it("Concurrency?")
    model.assign("embedding", name="text-embedding-3-small")
    model.embed = lambda text: [1, 0] if "mutex" in text or "oncurren" in text else [0, 1]
    assert finds_it("Concurrency?")
    before = len(model.seen)
    assert finds_it("Anything concurrent?")
    embedded = [seen.body["input"] for seen in model.seen[before:] if "input" in seen.body]
    assert embedded == [["Anything concurrent?"]]
    model.embed = lambda text: "broken"
    assert "words alone" in ask(reviewer, route(candidate), "A mutex?")["notes"][0]


def held():
    skipped = {"Turn", "Enrollment", "Derivation"}
    tables = [
        m for m in apps.get_app_config("assessments").get_models() if m.__name__ not in skipped
    ]
    return str([list(table.objects.values()) for table in tables])


def test_export_lists_and_erasure_removes_one_candidates_share(
    admin, candidate, other_candidate, turns, model
):
    model.assign("embedding", name="text-embedding-3-small")
    add_turns(other_candidate, BRUNO)
    for person in (candidate, other_candidate):
        analyse(person)
        ask(admin, route(person), "Was expiry covered?")
    ask(admin, route(candidate), "Better than Bruno Marlowe?")
    model.say(honest, citing(("zebra", "zebra-striped key"), answer="One had a zebra key."))
    ask(admin, ACROSS, "Who tested expiry?")

    exported = json.dumps(export_insights(candidate), cls=DjangoJSONEncoder)
    for own in ("Was expiry covered?", "Inject the clock", "Testability", "insights.observe"):
        assert own in exported
    assert "zebra" not in exported
    assert "Bruno" not in exported

    assert "zebra" in held()
    forget_insights(other_candidate)
    assert "zebra" not in held()
    assert "Marlowe" not in held()
    assert export_insights(other_candidate) == {
        "analysis": None,
        "observations": [],
        "questions": [],
        "model_calls": [],
        "search_vectors": 0,
    }
    assert candidate.observations.exists()
    left = [asked.text for asked in Question.objects.all()]
    assert left == ["Was expiry covered?", "Better than [erased candidate]?"]


def test_an_answer_in_flight_does_not_bring_back_what_was_erased(
    reviewer, candidate, turns, model, monkeypatch
):
    send = transport.send

    def erase_meanwhile(*arguments):
        received = yield from send(*arguments)
        if len(model.seen) == 2:
            forget_insights(candidate)
        return received

    monkeypatch.setattr(transport, "send", erase_meanwhile)
    assert api_for(reviewer).post(route(candidate), {"question": "Expiry?"}).status_code == 502
    assert "Token bucket" not in held()
