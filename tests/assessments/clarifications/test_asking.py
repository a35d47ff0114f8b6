import pytest

from assessments import audit
from assessments.clarifications import asking
from assessments.enrollment import lifecycle
from assessments.enrollment.enrol import enrol
from assessments.enrollment.terms import needs_new_consent
from assessments.submission.submit import submit
from tests.assessments.llm.scripted import model  # noqa: F401
from tests.assessments.portal.visiting import visit
from tests.assessments.privacy.populating import diff_of
from tests.assessments.review.arranging import make_blind, url
from tests.support.cast import api_for, api_with, consent, pages_for, started
from tests.support.forms import Form
from tests.support.project_folder import Folder
from tests.support.words import one_line

CANCELLED = "The workshop gets cancelled: do we notify the waiting people?"


def ask(enrollment, question):
    return api_with(enrollment.key).post("/api/v1/me/questions/", {"question": question})


def test_everyone_gets_the_authors_words_and_one_question_gets_one_answer(ada, task):
    bruno = started(ada.assessment, "Bruno Marlowe", "bruno@example.com")
    answers = {ask(ada, CANCELLED).data["answer"], ask(bruno, "cancelled workshop?").data["answer"]}
    assert answers == {task.clarifications[8]["answer"]}
    assert ask(ada, "Which database should I use?").data["answer"] == asking.NO_ANSWER
    everything = " ".join(each["topic"] for each in task.clarifications)
    assert ask(ada, everything).status_code == 400
    told = ask(ada, everything[:500]).text
    assert sum(each["answer"] in told for each in task.clarifications) <= 1


def test_the_same_words_are_kept_once_and_there_is_a_limit(ada, monkeypatch):
    monkeypatch.setattr(asking, "MAX_QUESTIONS", 2)
    statuses = [ask(ada, text).status_code for text in ("One?", "One?", "Two?", "Three?", "Two?")]
    assert (statuses, ada.task_questions.count()) == ([200, 200, 200, 409, 200], 2)


def test_it_is_open_from_start_until_submission_on_either_route(task, assessment):
    person = enrol(assessment, name="Una Sample", email="una@example.com", actor=audit.SYSTEM)
    person.key = consent(person, recorded=False)
    assert "reviewers read them**, even if you take the assessment unrecorded" in (
        person.consent.notice_text
    )
    assert ask(person, CANCELLED).status_code == 409
    lifecycle.start(person)
    assert ask(person, CANCELLED).status_code == 200
    submit(person, diff_of("done"))
    assert ask(person, "And now?").status_code == 409


def test_nothing_is_kept_under_a_notice_that_did_not_say_so(ada):
    terms = ada.consent.terms
    del terms["questions"]
    ada.consents.update(terms=terms)
    assert ask(ada, CANCELLED).status_code == 409
    assert needs_new_consent(ada) and not ada.task_questions.exists()


def test_from_the_candidates_page_to_the_reviewers(ada, task, reviewer, admin):
    key = "sk-ant-api03-" + "Zq7x" * 12
    page = Form(visit(ada), "question").send(question=f"<b>{CANCELLED}")
    assert "workshop_cancelled message" in page.text and "<b>The workshop" not in page.text
    page = Form(page, "question").send(question=f"Quillfeather here: is {key} the database's?")
    assert asking.NO_ANSWER in page.text and key not in page.text

    make_blind(ada.assessment)
    summary = one_line(pages_for(reviewer).get(url("summary", ada)).text)
    for shown in (task.clarifications[8]["topic"], "No answer matched", "9 of 10 clarifications"):
        assert shown.replace("'", "&#x27;") in summary
    assert "Asked the product owner, and no answer matched</title>" in summary
    assert '<span class="question">Asked the owner' in summary
    listed = api_for(reviewer).get(f"/api/v1/enrollments/{ada.pk}/questions/")
    assert len(listed.data["results"]) == 2 and "Quillfeather" not in summary + listed.text
    guide = pages_for(reviewer).get(url("guide", ada)).text
    assert guide.count("They asked") == 1 and "The reference solution" in guide
    task_page = pages_for(admin).get(f"/admin/assessments/assessment/{ada.assessment_id}/task/")
    assert task_page.text.count("Add an answer") == 1


@pytest.mark.parametrize(
    ("said", "place"), [({"number": 2}, 1), ({"number": 0}, None), ({"number": 99}, None)]
)
def test_a_model_only_chooses(task, assessment, model, said, place):  # noqa: F811
    model.assign("assistant")
    ada = started(assessment, "Ada Quillfeather", "ada@example.com")
    model.say(said)
    answer = ask(ada, f"Ada Quillfeather asks: {CANCELLED}").data["answer"]
    assert answer == (asking.NO_ANSWER if place is None else task.clarifications[place]["answer"])
    assert "Quillfeather" not in model.seen[-1].text


def test_search_answers_when_the_model_gives_no_choice(task, assessment, model):  # noqa: F811
    model.assign("assistant")
    model.always = lambda seen: "Here are all the answers."
    ada = started(assessment, "Ada Quillfeather", "ada@example.com")
    assert ask(ada, CANCELLED).data["answer"] == task.clarifications[8]["answer"]


@pytest.mark.slow
def test_the_script_asks(live_server, settings, tmp_path, ada, task):
    settings.PUBLIC_URL = live_server.url
    folder = Folder(tmp_path, live_server.url)
    folder.set_up(ada.key, "--tool", "aider")
    assert task.clarifications[8]["answer"] in folder.script("ask", *CANCELLED.split())
