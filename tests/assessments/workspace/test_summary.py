import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.enrol import enrol
from assessments.llm import roles
from assessments.review import interview
from assessments.submission.submit import submit
from assessments.workspace import chapters
from tests.assessments.review.arranging import url
from tests.assessments.submission.samples import edited_file
from tests.support.cast import consent, pages_for
from tests.support.reading import code_lines, link_to, text_of
from tests.support.sessions import synthetic_session
from tests.support.snapshots import snap, watched_candidate
from tests.support.worked_session import (
    PROMPTS,
    STARTER,
    WorkedRunner,
    checked_session,
    worked_session,
)


@pytest.fixture
def pages(reviewer):
    return pages_for(reviewer)


def chapters_on(page):
    found = re.findall(r'<details class="chapter".*?</summary>', page.text, re.DOTALL)
    return [text_of(each) for each in found]


def tabs_on(page):
    return text_of(re.search(r'<nav class="tabs.*?</nav>', page.text, re.DOTALL)[0])


def test_it_tells_the_story_from_all_three_records(assessment, pages):
    enrollment, steps = checked_session(assessment)
    WorkedRunner().drain()

    page = pages.get(link_to(pages.get(url("queue")), enrollment.name))

    assert "3 of 4 checks Splitting 2/2 Refunds 1/2" in text_of(page)
    assert chapters_on(page) == [
        f"0:04 {PROMPTS[0]} 1 tool call",
        f"0:10 {PROMPTS[1]} checks 0 → 3 +5 −1 in tab.py · 1 command · the agent’s tests passed",
        f"0:33 {PROMPTS[2]} refused 1 edit an answer",
        f"0:47 {PROMPTS[3]} corrected the agent checks 3 → 2 "
        "+4 −1 in tab.py · 1 command · the agent’s tests failed",
        "1:05 Changed outside the agent checks 2 → 3 +3 −2 in tab.py, over 2 steps · "
        "1 own test run · 1 commit",
        f"1:23 {PROMPTS[4]} +6 in tests/test_sums.py · 1 command · the agent’s tests passed",
    ]
    assert link_to(page, "0:49") == url("step", enrollment, steps[2])
    assert "passed again after a change outside the agent" in text_of(page)
    assert tabs_on(page) == "Summary Session Code Checks Submission Guide Interview Raw exchanges"


def test_the_report_has_the_result_and_the_interview_notes_that_may_be_seen(
    assessment, pages, admin
):
    enrollment, _ = checked_session(assessment)
    WorkedRunner().drain()
    actor = audit.Actor("page", admin)
    interview.add_question(enrollment, actor, "Never asked?")
    interview.record_answer(interview.add_question(enrollment, actor, "Why?"), actor, "To be fair.")

    for_admin = text_of(pages_for(admin).get(url("report", enrollment)))
    before_scoring = text_of(pages.get(url("report", enrollment)))

    assert "To be fair." in for_admin and "Never asked?" not in for_admin
    assert "3 of 4 checks Splitting 2/2 Refunds 1/2" in before_scoring
    assert "To be fair." not in before_scoring


def test_a_chapter_opens_to_its_own_diff_and_turns(watched, pages):
    worked_session(watched)
    parts = re.findall(r'data-part="(chapter/.*?)"', pages.get(url("summary", watched)).text)

    def opened(index):
        return pages.get(f"{url('session', watched)}parts/{parts[index].replace('&amp;', '&')}")

    assert ("0:49, through the agent", "added", "return dict(owed)") in code_lines(opened(3))
    assert "minute 47" in opened(3).text and "minute 83" not in opened(3).text
    added = {margin for margin, tone, _ in code_lines(opened(4)) if tone == "added"}
    assert added == {"1:05, outside the agent", "1:10, outside the agent"}
    assert "Mirror refunds" in opened(4).text and not code_lines(opened(0))


@pytest.mark.parametrize("per_page", [1, 2, 4])
def test_pages_of_chapters_add_up_to_the_whole(watched, pages, monkeypatch, per_page):
    worked_session(watched)
    whole = chapters_on(pages.get(url("summary", watched)))
    monkeypatch.setattr(chapters, "PROMPTS_PER_PAGE", per_page)

    found, start = [], ["0"]
    while start:
        part = pages.get(url("chapters-part", watched), {"from": start[0]})
        found += chapters_on(part)
        start = re.findall(r'data-part="chapters/\?from=(\d+)', part.text)

    assert found == whole and len(whole) == 6


def test_without_snapshots_or_checks_it_says_what_is_not_known(candidate, pages):
    synthetic_session(candidate, 20)

    page = pages.get(url("summary", candidate))

    assert "1 edit in limiter/part_1.py" in chapters_on(page)[1]
    assert "Nothing submitted yet" in page.text and "check" not in " ".join(chapters_on(page))
    assert "not recorded, so changes outside the agent are not known" in text_of(page)
    assert tabs_on(page) == "Summary Session Submission Interview Raw exchanges"


def test_without_a_conversation_commits_divide_the_work(watched, pages):
    snap(watched, STARTER, at=watched.started_at, start=True)
    for name, commit in (("a", None), ("b", "First"), ("c", None)):
        snap(watched, {f"{name}.py": "x = 1\n"}, commit=commit)

    assert [
        each.partition("agent ")[2] for each in chapters_on(pages.get(url("summary", watched)))
    ] == [
        "+2 in 2 files, over 2 steps · 1 commit",
        "+1 in c.py",
    ]


def test_the_unrecorded_route_and_someone_who_has_not_started(assessment, invited, pages):
    unrecorded = enrol(assessment, name="Una Recorded", email="u@example.com", actor=audit.SYSTEM)
    consent(unrecorded, recorded=False)
    lifecycle.start(unrecorded)
    submit(unrecorded, edited_file("tab.py", "a\n", "b\n"), {"notes": "I kept it small."})

    page = pages.get(url("summary", unrecorded))

    assert "Taken unrecorded" in page.text and "I kept it small." in page.text
    assert "No checks were run on it." in page.text
    assert tabs_on(page) == "Summary Session Submission Interview"
    assert "The candidate has not started." in pages.get(url("summary", invited)).text


def test_model_features_have_tabs_only_while_they_are_on(candidate, upstream, pages):
    for role in ("summary", "ask"):
        roles.assign(role, upstream, "sample-model", audit.SYSTEM)

    for is_on in (True, False):
        candidate.assessment.model_analysis = is_on
        candidate.assessment.save()
        assert ("Insights Ask" in tabs_on(pages.get(url("summary", candidate)))) == is_on


def test_queries_do_not_grow_with_the_session(assessment, pages):
    def queries(size):
        enrollment = watched_candidate(assessment, email=f"{size}@example.com")
        synthetic_session(enrollment, 10 * size)
        for number in range(size):
            snap(enrollment, {"tab.py": f"x = {number}\n"}, start=not number)
        counts = []
        for name in ("summary", "code"):
            pages.get(url(name, enrollment))
            with CaptureQueriesContext(connection) as made:
                pages.get(url(name, enrollment))
            counts.append(len(made))
        return counts

    assert queries(3) == queries(9)
