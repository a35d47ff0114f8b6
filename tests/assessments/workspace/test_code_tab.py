import re
from datetime import timedelta

import pytest

from assessments.code_view import files
from assessments.code_view.file_tree import path_key
from assessments.enrollment import lifecycle
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment
from assessments.snapshots.automatic import submit_due
from assessments.snapshots.notes import set_note
from assessments.workspace import turn_windows
from tests.assessments.review.arranging import make_blind, url
from tests.assessments.workspace.test_session import HOSTILE
from tests.support.cast import pages_for
from tests.support.reading import code_lines, link_to, text_of, unzipped
from tests.support.snapshots import run_tests, snap
from tests.support.words import words_in
from tests.support.worked_session import PROMPTS, STARTER, watch, worked_session


@pytest.fixture
def pages(reviewer):
    return pages_for(reviewer)


@pytest.fixture
def steps(watched):
    return worked_session(watched)


def test_a_step_shows_its_diff_and_where_each_line_came_from(watched, steps, pages):
    page = pages.get(url("code", watched), {"step": 3})

    assert "Step 3 of 5 · 1:05 Changed outside the agent" in text_of(page)
    lines = code_lines(page)
    assert ("", "same", '"""Share `total` pence by weight."""') in lines
    assert ("0:12, through the agent", "same", "whole = sum(weights.values())") in lines
    assert [(margin, tone) for margin, tone, _ in lines if tone != "same"] == [
        ("", "removed"),
        *[("1:05, outside the agent", "added")] * 2,
    ]
    prompt = watched.turns.get(kind="prompt", text=PROMPTS[1])
    edit = watched.turns.get(kind="edit", prompt_id=prompt.pk)
    assert link_to(page, "The prompt") == url("turn", watched, prompt)
    assert link_to(page, "The turn") == url("turn", watched, edit)
    assert link_to(page, "Step 1") == url("step", watched, steps[1])


def test_the_arrows_lead_through_every_step(watched, steps, pages):
    page, seen = pages.get(url("code", watched)), []
    for _ in range(5):
        seen.append(re.search(r"Step (\d) of 5", page.text)[1])
        page = pages.get(link_to(page, "‹"))

    assert seen == list("54321") and "Starting point" in text_of(page)
    assert ("", "same", "# Settle up") in code_lines(page)


def test_it_opens_on_code_when_the_last_step_is_only_a_commit(watched, steps, pages):
    snap(watched, {}, steps[-1].taken_at + timedelta(minutes=1), commit="Done")

    page = pages.get(url("code", watched))

    assert "Step 5 of 6" in text_of(page) and code_lines(page)


def test_any_two_steps_can_be_compared_in_either_order(watched, steps, pages):
    def added(step, base):
        page = pages.get(url("step", watched, steps[step]), {"from": base})
        return [text for _, tone, text in code_lines(page) if tone == "added"]

    assert len(added(4, 2)) == 3 and added(4, 2)[-1].startswith("return {who: sign")
    assert added(2, 4)[-1] == "return shares"
    assert {"return dict(owed)", "@given(strategies.integers())"} <= set(added(5, 0))


def test_a_whole_file_is_followed_from_step_to_step(watched, steps, pages):
    query = {"step": 5, "whole": 1, "file": path_key("tests/test_sums.py")}
    page = pages.get(url("code", watched), query)
    assert len(code_lines(page)) == 6

    earlier = pages.get(link_to(page, "‹"))

    assert "That file is not in the project at this point." in text_of(earlier)
    unchanged = pages.get(
        link_to(page, "tab.py").partition("file=")[0] + f"file={path_key('tab.py')}"
    )
    assert ("0:49, through the agent", "same", "return dict(owed)") in code_lines(unchanged)


def test_commits_test_runs_notes_and_what_was_left_out_are_shown(watched, steps, pages):
    steps[4].left_out = [{"path": "node_modules/", "reason": "A folder of dependencies."}]
    steps[4].save()
    set_note(steps[4], "The agent had the sign wrong.")

    shown = text_of(pages.get(url("step", watched, steps[4])))

    assert "Commit: Mirror refunds" in shown and "pytest -q -k refund Passed 4 passed" in shown
    assert "1 path was left out of this snapshot node_modules/: A folder of dependencies." in shown
    assert "The candidate’s note · The agent had the sign wrong." in shown
    assert "The agent had the sign wrong." in pages.get(url("summary", watched)).text


def test_time_without_the_script_is_a_gap(watched, steps, pages):
    assert "not watching" not in pages.get(url("step", watched, steps[3])).text
    watched.watch_periods.update(ended_at=watched.started_at + timedelta(minutes=50))
    watch(watched, steps[3].taken_at, steps[5].taken_at)
    watched.snapshots.filter(pk=steps[3].pk).update(unchanged_at=None)

    shown = text_of(pages.get(url("step", watched, steps[3])))

    assert "The script was not watching for 15 min" in shown
    assert "Its changes came at any time in that gap" in shown


def test_renamed_deleted_binary_and_long_files(watched, pages, monkeypatch):
    monkeypatch.setattr(files, "MAX_PAGE_LINES", 4)
    snap(watched, {"old.py": "a = 1\n", "gone.py": "b = 2\n"}, start=True)
    long = "".join(f"line {n}\n" for n in range(6))
    changes = {"old.py": None, "new.py": "a = 1\n", "gone.py": None, "x.bin": "\0", "z.txt": long}
    snap(watched, changes)

    page = pages.get(url("code", watched))

    assert "old.py → new.py Renamed" in text_of(page) and "A binary file" in text_of(page)
    assert code_lines(page) == [("", "removed", "b = 2")]
    rest = pages.get(link_to(pages.get(link_to(page, "Show its 6 lines")), "Later lines"))
    assert [text for *_, text in code_lines(rest)] == ["line 4", "line 5"]


@pytest.mark.parametrize("value", ["-1", "99", "9" * 30, "²", "<b>"])
def test_a_mangled_address_still_gives_a_page(watched, pages, value):
    snap(watched, STARTER, start=True)
    snap(watched, {"tab.py": ""})
    query = dict.fromkeys(("step", "from", "file", "folder", "page", "whole"), value)
    page = pages.get(url("code", watched), query)
    assert "Step 1 of 1" in page.text and "<b>" not in re.findall('data-kept="(.*?)"', page.text)[0]


def test_another_candidates_step_is_not_found(watched, other_candidate, pages):
    step = snap(watched, STARTER)
    for name in ("step", "step-archive"):
        assert pages.get(url(name, watched, step)).status_code == 200
        assert pages.get(url(name, other_candidate, step)).status_code == 404


def test_the_candidates_text_stays_text_and_is_masked_in_blind_review(watched, pages, admin):
    surname = watched.name.split()[-1].lower()
    planted = f"{HOSTILE} by {watched.name}"
    snap(watched, STARTER, start=True)
    step = snap(watched, {f"{surname}/<img src=x>.md": planted}, commit=planted, worktree=surname)
    set_note(step, planted)
    run_tests(watched, planted, planted, exit_code=1)
    make_blind(watched.assessment)
    addresses = [url(name, watched) for name in ("code", "session", "summary")]

    for address in (*addresses, url("chapter-part", watched) + "?first=1&last=1"):
        assert surname in words_in(pages_for(admin).get(address).text)
        page = pages.get(address).text
        assert surname not in words_in(page) and "<img" not in page and "<script>" not in page
    archive = unzipped(pages.get(url("step-archive", watched, step)))
    assert len(archive) == 4 and surname not in words_in(str(archive))


def test_a_step_can_be_downloaded_and_that_is_logged(watched, steps, pages):
    page = pages.get(url("code", watched), {"step": 0})
    assert unzipped(pages.get(link_to(page, "Download"))) == STARTER
    assert AuditEntry.objects.filter(action="exported", detail="snapshot").count() == 1


def test_the_session_tab_shows_each_reported_event_once_in_its_place(
    watched, steps, pages, monkeypatch
):
    def in_order(shown):
        wanted = [
            "as of minute 47",
            "1:05–1:10 Changed outside the agent +3 −2 in tab.py, over 2 steps",
            "1:10 ◇ Commit Mirror refunds",
            "1:11 Own test run pytest -q -k refund Passed",
            "Write a property test",
        ]
        assert [shown.count(each) for each in wanted] == [1] * 5
        return sorted(wanted, key=shown.index) == wanted

    part = url("turns-part", watched)
    whole = pages.get(part, {"side": "from", "at": 0})
    assert in_order(text_of(whole))
    assert link_to(whole, "+3 −2") == url("code", watched) + "?step=4&from=2"

    monkeypatch.setattr(turn_windows, "WINDOW", 3)
    for side, query in (("from", "side=from&at=0"), ("before", "side=before&at=999")):
        parts = []
        while query:
            parts.append(pages.get(f"{part}?{query}").text)
            found = re.search(rf'data-part="turns/\?(side={side}[^"]*)"', parts[-1])
            query = found and found[1].replace("&amp;", "&")
        assert in_order(text_of("".join(parts if side == "from" else parts[::-1])))


def test_work_without_any_call_still_has_a_session_and_a_timeline(watched, pages):
    snap(watched, STARTER, start=True)
    seen = re.search('data-stamp="(.*?)"', pages.get(url("session", watched)).text)[1]
    snap(watched, {"tab.py": "by_hand = True\n"})

    news = pages.get(url("news", watched), {"seen": seen}).json()

    assert 'class="outside"' in news["overview"]
    assert "Changed outside the agent +1 −10 in tab.py" in text_of(
        pages.get(url("session", watched))
    )


def test_an_automatic_version_is_never_called_submitted(watched, steps, pages):
    Enrollment.objects.filter(pk=watched.pk).update(deadline=steps[4].taken_at)
    lifecycle.expire_overdue()
    submit_due()

    for name in ("submission", "submission-files", "summary", "code"):
        shown = text_of(pages.get(url(name, watched)))
        assert "last snapshot" in shown and "Submitted" not in shown
    project = pages.get(url("submission-files", watched), {"file": path_key("README.md")})
    assert "the candidate did not send this" in text_of(project) and "arrived on" in project.text
    assert ("", "same", "# Settle up") in code_lines(project)
    archive = unzipped(pages.get(link_to(project, "Download zip")))
    assert archive.keys() == STARTER.keys() and "sign * n" in archive["tab.py"]
