"""Matching against real sessions, and the page that shows it."""

import json
import re

import pytest

from assessments.enrollment import lifecycle
from assessments.models.enrollment import Enrollment
from assessments.submission.provenance import trace, turns_in_submission
from assessments.submission.submit import submit
from assessments.workspace.submission import PAGE_LINES
from tests.assessments.submission.samples import edited_file, new_file
from tests.support.browser import assert_accessible, sign_in_as
from tests.support.cast import api_for, pages_for
from tests.support.dialogues import Call, Result, model, user, wire
from tests.support.sessions import load_capture, load_session
from tests.support.shared import SHARED, needs_shared, shared_files

PROMPT = "Ada here. Keep the <b>fraction</b> on refill."
BY_MODEL = "self.tokens = min(self.size, self.tokens + elapsed * self.rate)"
SHOWN_FIRST = "elapsed = self.clock() - self.updated"
UNSEEN = "self.updated = self.clock()  # <script>alert(1)</script>"
DIFF = edited_file(
    "limiter/bucket.py",
    "class Bucket:\n    def refill(self):\n        self.tokens = min(self.size, self.tokens + 1)",
    "class Bucket:\n    def refill(self):\n"
    + "".join(f"        {line}\n" for line in (BY_MODEL, SHOWN_FIRST, UNSEEN, "return None")),
)


def record_session(enrollment):
    read = Call("read", {"path": "limiter/bucket.py"}, "read-1")
    content = f"{SHOWN_FIRST}\n{BY_MODEL}\nreturn None\n"
    write = Call("write", {"path": "limiter/bucket.py", "content": content}, "write-1")
    history = [user(PROMPT), model(read), user(Result(f"1\t{SHOWN_FIRST}", read.id))]
    turns = load_session(enrollment, [wire(history[:1], read), wire(history, write)])
    return {turn.kind: turn for turn in turns}


def tab(reader, enrollment, query=""):
    return pages_for(reader).get(f"/admin/review/{enrollment.pk}/submission/{query}")


def test_only_what_the_model_wrote_first_is_matched_even_if_it_is_stored_late(candidate, admin):
    submit(candidate, DIFF)
    route = f"/api/v1/enrollments/{candidate.pk}/submission/"
    assert api_for(admin).get(route).json()["files"][0]["matched"] == 0
    turns = record_session(candidate)
    (file,) = api_for(admin).get(route).json()["files"]
    assert (file["added"], file["matched"]) == (4, 1)
    assert file["matches"] == [
        {"line": 3, "turn": str(turns["edit"].pk), "prompt": str(turns["prompt"].pk)}
    ]
    assert turns_in_submission(candidate) == {turns["edit"].pk}


def test_the_worker_traces_a_submission_before_anyone_opens_it(work, candidate):
    turns = record_session(candidate)
    submission = submit(candidate, DIFF)
    submit(candidate, new_file("erased.py", "meanwhile = True")).delete()
    work()
    submission.refresh_from_db()
    assert [0, 3, True, str(turns["edit"].pk), str(turns["prompt"].pk)] in submission.origins


@needs_shared
@pytest.mark.parametrize("path", shared_files("captures/*.expected.json"), ids=lambda p: p.name)
def test_each_real_tools_edits_are_matched_and_the_starter_is_not(candidate, path):
    written = json.loads(path.read_text())["added_lines"]
    turns = {str(t.pk): t for t in load_capture(candidate, path.name.partition(".")[0])}
    starter = "    return sum(price for price, quantity in items)"
    moved = ["\t" + line.strip() for line in reversed(written)]
    (file,) = trace(submit(candidate, new_file("moved.py", starter, *moved)))
    matched = {number: origin for number, origin in file.origins.items() if origin.by_model}
    assert sorted(matched) == list(range(2, len(moved) + 2))
    for origin in matched.values():
        assert (turns[origin.turn_id].kind, turns[origin.prompt_id].kind) == ("edit", "prompt")


@pytest.mark.parametrize("view", ["unified", "split"])
def test_a_matched_line_links_to_its_turn_and_its_prompt(candidate, reviewer, view):
    turns = record_session(candidate)
    submit(candidate, DIFF, {"next_steps": "Add a <i>lock</i>."})
    page = tab(reviewer, candidate, f"?view={view}").text
    rows = dict(re.findall(r'<tr id="f1-L\d" class="(\w+)">(.*?)</tr>', page, re.DOTALL))
    assert list(rows) == ["matched", "shown", "unseen", "short"]
    for kind in ("edit", "prompt"):
        assert f"/turns/{turns[kind].pk}/" in rows["matched"]
    assert "<mark>elapsed</mark>" in rows["matched"]
    assert "Not seen in the recording" in rows["unseen"]
    assert "What would you do next?" in page
    assert not re.search("<script>|<b>fraction|<i>lock|human", page)


def test_blind_review_masks_the_diff_its_paths_the_prompts_and_the_download(candidate, reviewer):
    record_session(candidate)
    submit(
        candidate, DIFF + new_file("ada/notes.md", "By Ada Quillfeather"), "From ada@example.com"
    )
    assert "Quillfeather" in tab(reviewer, candidate, "diff/").text
    candidate.assessment.blind_review = True
    candidate.assessment.save()
    for part in ("", "diff/"):
        text = tab(reviewer, candidate, part).text
        assert "[candidate]" in text
        assert not re.search(r"(?i)\bada\b|quillfeather", text)


def test_who_may_open_it(candidate, reviewer, outsider):
    assert "Nothing submitted yet" in tab(reviewer, candidate).text
    submit(candidate, DIFF)
    assert tab(reviewer, candidate, "?version=7").status_code == 404
    assert [tab(outsider, candidate, part).status_code for part in ("", "diff/")] == [404, 404]
    lifecycle.withdraw(candidate)
    assert tab(reviewer, candidate).status_code == 404


def test_the_unrecorded_route_is_no_mark_against_a_line(candidate, reviewer):
    Enrollment.objects.update(recorded=False)
    submit(candidate, DIFF)
    assert "not seen" not in tab(reviewer, candidate).text.lower()


def test_large_and_generated_files_are_opened_on_their_own(candidate, reviewer):
    large = new_file("data.txt", *(f"row {n}." for n in range(1, PAGE_LINES + 3)))
    submit(candidate, large + new_file("yarn.lock", "pinned") + DIFF)
    first = tab(reviewer, candidate).text
    assert ("row 1." in first, "pinned" in first, "refill" in first) == (False, False, True)
    assert "pinned" in tab(reviewer, candidate, "?file=2").text
    last = tab(reviewer, candidate, "?file=1&page=2").text
    assert re.findall(r"row (\d+)\.", last) == [str(PAGE_LINES + 1), str(PAGE_LINES + 2)]


@needs_shared
def test_every_awkward_diff_can_be_shown(candidate, reviewer):
    submit(candidate, b"".join(path.read_bytes() for path in sorted(SHARED.glob("diffs/*.diff"))))
    expected = json.loads((SHARED / "diffs/expected.json").read_text())
    count = sum(len(diff["files"]) for name, diff in expected.items() if name.endswith(".diff"))
    for view in ("unified", "split"):
        assert tab(reviewer, candidate, f"?view={view}").text.count('class="diff-file"') == count


@pytest.mark.browser
@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_a_reviewer_follows_a_line_to_its_turn(
    live_server, new_page, candidate, reviewer, scheme, width
):
    turns = record_session(candidate)
    submit(candidate, DIFF, "Short of time.")
    page = new_page(color_scheme=scheme, viewport={"width": width, "height": 900})
    sign_in_as(page, live_server, reviewer)
    page.goto(f"{live_server.url}/admin/review/{candidate.pk}/submission/")
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_label("not seen in the recording").check()
    assert page.locator("#f1-L3").evaluate("row => getComputedStyle(row).opacity") != "1"
    page.locator("#f1-L3 a.turn").click()
    page.wait_for_url(f"**/turns/{turns['edit'].pk}/**")


def test_many_files_are_listed_a_page_at_a_time(candidate, reviewer):
    submit(candidate, "".join(new_file(f"f{n}.txt", f"row {n}.") for n in range(1, 103)))
    first, second = (tab(reviewer, candidate, query).text for query in ("", "?files=2"))
    assert "102 files changed" in first and "+102" in first and "files=2" in first
    assert len(re.findall(r"row (\d+)\.", first)) == 100
    assert re.findall(r"row (\d+)\.", second) == ["101", "102"]
    assert re.findall(r"row (\d+)\.", tab(reviewer, candidate, "?file=102").text) == ["102"]
