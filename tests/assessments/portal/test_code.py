from assessments.enrollment import lifecycle
from assessments.models.enrollment import Enrollment
from assessments.models.portal import MAX_NOTE_CHARS
from assessments.snapshots.automatic import submit_due
from tests.assessments.portal.visiting import post, visit
from tests.support.reading import code_lines, link_to, text_of, unzipped
from tests.support.snapshots import snap
from tests.support.worked_session import PROMPTS, STARTER, worked_session


def test_a_candidate_reads_their_own_steps(watched):
    steps = worked_session(watched)
    assert link_to(visit(watched), "Code").endswith("/code/")

    page = visit(watched, "code/", step=3)

    assert ("0:12, through the agent", "same", "shares[who] += 1") in code_lines(page)
    prompt = watched.turns.get(text=PROMPTS[1])
    assert link_to(page, "The prompt").endswith(f"/transcript/{prompt.pk}/")
    assert visit(watched, "transcript/", at=prompt.sequence).url.endswith(f"#turn-{prompt.pk}")
    assert "/admin/" not in page.text
    assert unzipped(visit(watched, f"code/{steps[0].pk}/archive/")) == STARTER


def test_nobody_reads_anothers_steps_and_the_tab_needs_snapshots(other_candidate, watched):
    step = snap(watched, STARTER)

    for place in (f"code/{step.pk}/", f"code/{step.pk}/archive/"):
        assert visit(other_candidate, place).status_code == 404
    assert post(other_candidate, {"note": "Mine"}, f"code/{step.pk}/").status_code == 404
    assert "/code/" not in visit(other_candidate).text
    assert "Your project folder is not recorded" in visit(other_candidate, "code/").text


def test_a_note_is_saved_refused_without_loss_and_removed(watched):
    place = f"code/{snap(watched, STARTER).pk}/"

    assert "Your note · Typed by hand." in text_of(post(watched, {"note": "Typed by hand."}, place))
    refused = post(watched, {"note": "x" * (MAX_NOTE_CHARS + 1)}, place)
    assert refused.status_code == 400 and "x" * (MAX_NOTE_CHARS + 1) in refused.text
    assert watched.snapshot_notes.get().text == "Typed by hand."
    assert "Add a note" in post(watched, {"note": "Typed by hand.", "remove": ""}, place).text
    assert not watched.snapshot_notes.exists()


def test_they_are_told_of_an_automatic_version_before_and_after(watched):
    steps = worked_session(watched)
    assert "If you have not submitted by the deadline" in text_of(visit(watched))

    Enrollment.objects.filter(pk=watched.pk).update(deadline=steps[4].taken_at)
    lifecycle.expire_overdue()
    submit_due()

    page = visit(watched)
    assert "You did not submit" in page.text and "You can still submit" in text_of(page)
    assert "We received your solution" not in page.text
    assert link_to(page, "See it").endswith(f"/code/{steps[4].pk}/")
