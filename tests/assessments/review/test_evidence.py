import pytest

from assessments.submission.submit import submit
from tests.assessments.review.arranging import colleague, score, url
from tests.support.cast import api_for, api_with, pages_for
from tests.support.dialogues import Call, Result, model, user, wire
from tests.support.forms import Form
from tests.support.sessions import load_session
from tests.support.snapshots import snap

DIFF = "--- /dev/null\n+++ b/split.py\n@@ -0,0 +1,3 @@\n+def split():\n+    return <b>\n+done()\n"


@pytest.fixture
def submitted(candidate):
    submit(candidate, DIFF)
    return candidate


def evidence_form(reviewer, enrollment, reference):
    page = pages_for(reviewer).get(url("evidence", enrollment), {"ref": reference})
    return Form(page, "evidence")


def test_a_comment_on_lines_stands_under_them_and_waits_for_others_scorecards(submitted, reviewer):
    tab = (
        evidence_form(reviewer, submitted, "lines:1:1:1-2").send(do="comment", text="<i>Why?").text
    )
    assert tab.index('id="f1-L2"') < tab.index("&lt;i&gt;Why?") < tab.index('id="f1-L3"')

    other = colleague(submitted.assessment)
    listed = f"/api/v1/enrollments/{submitted.pk}/line-comments/"
    assert "Why?" not in pages_for(other).get(url("submission", submitted)).text
    assert api_for(other).get(listed).json()["results"] == []
    score(other, submitted)
    (comment,) = api_for(other).get(listed).json()["results"]
    assert api_for(other).delete(f"{listed}{comment['id']}/").status_code == 403
    assert api_for(reviewer).delete(f"{listed}{comment['id']}/").status_code == 204


@pytest.mark.parametrize(
    "reference",
    [
        "lines:1:1:2-4",
        "lines:1:2:1-1",
        "lines:2:1:1-1",
        "lines:1:1:2-1",
        "check:00000000-0000-4000-8000-000000000000",
        "turn:x",
    ],
)
def test_a_reference_to_nothing_is_refused(submitted, reviewer, reference):
    given = {"about": reference, "text": "Why?"}
    reply = api_for(reviewer).post(f"/api/v1/enrollments/{submitted.pk}/interview/", given)
    assert (reply.status_code, "has nothing at" in reply.json()["detail"]) == (400, True)


def test_lines_and_snapshots_are_cited_and_quoted_in_the_report(watched, other_candidate, reviewer):
    snap(watched, {}, start=True)
    snapshot = snap(watched, {"split.py": "x = 1\n"})
    submit(watched, DIFF)
    for reference in ("lines:1:1:2-2", f"snapshot:{snapshot.pk}", "lines:1:1:2-2"):
        evidence_form(reviewer, watched, reference).send(cite="result")
    panel = Form(pages_for(reviewer).get(url("session", watched)), "was")
    assert panel.fields["evidence-result"] == ["lines:1:1:2-2", f"snapshot:{snapshot.pk}"]

    levels = {f"level-{each['key']}": "weak" for each in watched.assessment.rubric}
    panel.send(action="submit", **levels)
    report = pages_for(reviewer).get(url("report", watched)).text
    assert "split.py, line 2" in report and "return &lt;b&gt;" in report
    theirs = pages_for(reviewer).get(
        url("evidence", other_candidate), {"ref": f"snapshot:{snapshot.pk}"}
    )
    assert theirs.status_code == 404


def test_an_interview_is_built_from_suggestions_and_evidence_and_answered(candidate, reviewer):
    edit = Call("Edit", {"file_path": "a.py", "old_string": "x", "new_string": "y"})
    refusal = Result("The user doesn't want to proceed with this tool use.", edit.id)
    go = [user("Go")]
    load_session(candidate, [wire(go, edit), wire([*go, model(edit), user(refusal)], "Noted.")])
    submit(candidate, DIFF)
    pages = pages_for(reviewer)
    tab = pages.get(url("interview", candidate))
    assert "You turned this edit down" in tab.text
    Form(tab, "about").send()
    evidence_form(reviewer, candidate, "lines:1:1:1-3").send(do="ask", text="Why one function?")

    first, second = (Form(pages.get(url("interview", candidate)), "answers") for _ in range(2))
    box = f"answer-{candidate.interview_questions.last().pk}"
    first.send(**{box: "It was small."})
    tab = second.send(**{box: "They would split it."}).text
    assert "It was small.\n\nThey would split it." in tab
    assert "split.py, lines 1–3" in tab and tab.count("least sure of") == 1


def test_colleagues_questions_wait_for_a_scorecard_or_the_decision(submitted, reviewer):
    address = f"/api/v1/enrollments/{submitted.pk}/interview/"
    asked = api_for(reviewer).post(address, {"text": "Why?"}).json()
    interviewer = api_for(colleague(submitted.assessment))
    assert interviewer.get(address).json()["results"] == []
    score(reviewer, submitted)
    api_for(reviewer).put(f"/api/v1/enrollments/{submitted.pk}/decision/", {"decision": "advance"})
    assert interviewer.patch(f"{address}{asked['id']}/", {"answer": "Because."}).status_code == 200
    assert interviewer.delete(f"{address}{asked['id']}/").status_code == 403
    assert api_for(reviewer).get(address).json()["results"][0]["answer"] == "Because."


def test_an_admin_words_the_reflection_and_the_released_keys_still_work(candidate, admin):
    me, staff = api_with(candidate.key), api_for(admin)
    assert len(me.get("/api/v1/me/").json()["reflection_questions"]) == 3
    staff.patch("/api/v1/assessments/limiter/", {"reflection_questions": ["What broke first?"]})
    (key,) = me.get("/api/v1/me/").json()["reflection_questions"]
    given = {"diff": DIFF, "reflection": {key: "Rounding.", "next_steps": "Tests."}}
    assert me.post("/api/v1/me/submission/", given).status_code == 201

    staff.patch("/api/v1/assessments/limiter/", {"reflection_questions": []})
    assert "synthesis" in me.get("/api/v1/me/").json()["reflection_questions"]
    tab = pages_for(admin).get(url("submission", candidate)).text
    assert all(
        words in tab for words in ("What broke first?", "Rounding.", "What would you do next?")
    )
