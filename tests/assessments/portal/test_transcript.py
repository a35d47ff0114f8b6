from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessments.enrollment import lifecycle
from assessments.models.portal import MAX_NOTE_CHARS
from assessments.transcript.derive import rebuild_turns
from tests.assessments.portal.visiting import post, visit
from tests.support.dialogues import user, wire
from tests.support.sessions import load_session, synthetic_session


def say(enrollment, words):
    """The address of the prompt's turn."""
    return f"transcript/{load_session(enrollment, [wire([user(words)], 'Noted.')])[0].pk}/"


def test_a_candidate_reads_their_own_turns_and_nobody_elses(candidate, other_candidate):
    assert "Nothing has been recorded" in visit(candidate, "transcript/").text
    say(candidate, "Why <img src=x> a bucket?")
    theirs = say(other_candidate, "A sliding window, please.")
    page = visit(candidate, "transcript/").text
    assert "Why &lt;img src=x&gt; a bucket?" in page
    assert "sliding window" not in page
    assert visit(candidate, theirs).status_code == 404
    assert post(candidate, {"note": "Mine now."}, theirs).status_code == 404


def test_a_note_is_written_replaced_and_removed_and_survives_a_rebuild(candidate):
    turn = say(candidate, "Skip the tests.")
    post(candidate, {"note": "First \0 thought"}, turn)
    post(candidate, {"note": "I ran them <b>elsewhere</b>."}, turn)
    rebuild_turns(candidate)
    assert "I ran them &lt;b&gt;elsewhere" in visit(candidate, "transcript/").text
    assert candidate.candidate_notes.count() == 1
    post(candidate, {"note": "Still in the box", "remove": ""}, turn)
    assert not candidate.candidate_notes.exists()


def test_a_refused_note_is_given_back(candidate):
    turn, long = say(candidate, "Hello."), "x" * (MAX_NOTE_CHARS + 1)
    page = post(candidate, {"note": long}, turn)
    assert page.status_code == 400
    assert long in page.text
    lifecycle.withdraw(candidate)
    assert post(candidate, {"note": "Too late."}, turn).status_code == 409
    assert not candidate.candidate_notes.exists()


def test_a_long_turn_is_cut_but_can_be_read_whole(candidate):
    turn = say(candidate, "word " * 3000 + "finale")
    assert "finale" not in visit(candidate, "transcript/").text
    assert "finale" in visit(candidate, turn).text


def test_a_long_session_is_paged_at_the_same_number_of_queries(candidate, other_candidate):
    synthetic_session(other_candidate, turns=10)
    last = synthetic_session(candidate, turns=230)[-1]
    counts = []
    for enrollment in (candidate, other_candidate):
        with CaptureQueriesContext(connection) as queries:
            assert str(last.pk) not in visit(enrollment, "transcript/", page="nonsense").text
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert "Mine." in post(candidate, {"note": "Mine."}, f"transcript/{last.pk}/").text
