import json
from itertools import pairwise
from pathlib import Path

import pytest
from django.conf import settings
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from assessments.demo import wire
from assessments.enrollment import lifecycle
from proxy.archive import persist, removal
from proxy.archive.bodies import read_body, read_session, stored_bytes
from proxy.archive.passages import REMOVED_MARK, passage_finder
from proxy.archive.rewriting import rewrite
from proxy.connection import live
from proxy.live.entries import Entry
from proxy.models import Exchange, RemovedPassage, SetAsideEntry
from proxy.protocols.messages import Part
from proxy.protocols.reading import read_reply
from tests.support.recording import chat_reply, chat_request, entries, journal, record, record_chat

PRIVATE = 'Dr Zoë said "rest" <now> 🙂\nC:\\notes\\diagnosis/1'


def in_events(pieces, *, ensure_ascii=True):
    events = ({"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in pieces)
    return "".join(f"data: {json.dumps(e, ensure_ascii=ensure_ascii)}\n\n" for e in events).encode()


def test_a_passage_goes_from_every_copy_and_the_rest_reads_back(candidate, other_candidate):
    def session(words):
        history = ["Start " + "padding " * 200, "Sure", f"Oops: {words}. Anyway", "Noted", "Next"]
        # The last call has dropped the passage, but is stored as a difference from one with it.
        return [chat_request(*history[:n]) for n in (1, 3, 5)] + [
            chat_request(history[0], "A", "B")
        ]

    exchanges = [record(candidate, request, chat_reply("Fine")) for request in session(PRIVATE)]
    theirs = record_chat(other_candidate, PRIVATE)

    changed = removal.replace_passage(candidate.pk, PRIVATE.replace("\n", "\r\n"))

    assert changed == {exchanges[1].pk, exchanges[2].pk}
    assert [json.loads(body) for _, body, _ in read_session(exchanges)] == session(REMOVED_MARK)
    assert Exchange.objects.get(pk=exchanges[1].pk).preview == f"Oops: {REMOVED_MARK}. Anyway"
    assert json.loads(read_body(theirs, "request")) == chat_request(PRIVATE)


@pytest.mark.parametrize("protocol", wire.STREAMED)
def test_a_passage_goes_from_a_stream_and_from_a_tool_call(protocol):
    def parts(words):
        call = Part("tool_call", call_id="a", name="write", arguments={"text": f"# {words}!"})
        return [Part("text", f"You wrote {words}, twice: {words}"), call]

    stream = b"".join(wire.STREAMED[protocol](wire.Answer("m", parts(PRIVATE), 1, 1)))
    rewritten = rewrite(stream, passage_finder(PRIVATE), in_pieces=True)
    assert read_reply(protocol, rewritten).parts == parts(REMOVED_MARK)
    assert b"diagnosis" not in rewritten


@hypothesis_settings(max_examples=150)
@given(
    passage=st.text('ab"\\/é🙂<\n ', min_size=2, max_size=12).map("q{}z".format),
    cuts=st.lists(st.integers(0, 40), max_size=8),
    ensure_ascii=st.booleans(),
)
def test_wherever_a_stream_is_cut_only_the_passage_goes(passage, cuts, ensure_ascii):
    text = f'one "{passage}" two\n{passage}'
    edges = [0, *sorted(cuts), len(text) + 40]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    stream = in_events(pieces, ensure_ascii=ensure_ascii)
    rewritten = rewrite(stream, passage_finder(passage), in_pieces=True)
    assert read_reply("chat", rewritten).text == text.replace(passage, REMOVED_MARK)


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        (rb'{"text": "a \u003cb\u003E\/c\u00e9 d"}', b'{"text": "a MARK d"}'),
        ('{"text": "cut <b>/cé'.encode(), b'{"text": "cut MARK'),
        ("[error] <b>/cé".encode(), b"[error] MARK"),
        (b"\xff Bad gateway: " + "<b>/cé".encode(), b"\xff Bad gateway: MARK"),
        (
            '{"a" :\t1.0, "text": "<b>/cé", "b": "\\u0041"}'.encode(),
            b'{"a" :\t1.0, "text": "MARK", "b": "\\u0041"}',
        ),
    ],
)
def test_other_encodings_and_broken_bodies(body, kept):
    assert rewrite(body, passage_finder("<b>/cé")) == kept.replace(b"MARK", REMOVED_MARK.encode())


def test_a_file_shown_with_line_numbers_still_matches():
    body = json.dumps({"text": "7\tmy salary\n8\t  is 90\n9\tend"}).encode()
    kept = rewrite(body, passage_finder("my salary\n  is 90"))
    assert json.loads(kept)["text"] == f"7\t{REMOVED_MARK}\n9\tend"


def test_the_protocol_and_earlier_marks_are_not_mistaken_for_the_passage():
    body = json.dumps(chat_request(f"user content\nancy {REMOVED_MARK}")).encode()
    for passage in ("user", "content", "nancy", "request"):
        body = rewrite(body, passage_finder(passage))
    assert json.loads(body) == chat_request(f"{REMOVED_MARK} {REMOVED_MARK}\nancy {REMOVED_MARK}")


@pytest.mark.parametrize("passage", [" a \n", "x" * 20_001], ids=["short", "long"])
def test_a_passage_of_a_senseless_length_is_refused(candidate, passage):
    with pytest.raises(ValueError, match="from 4 to 20,000 characters"):
        removal.replace_passage(candidate.pk, passage)


def test_a_tool_cannot_bring_a_passage_back_and_no_copy_outlasts_the_key(candidate):
    persist.store(candidate.pk, [Entry("1", candidate.pk, b"?", PRIVATE.encode())])
    removal.replace_passage(candidate.pk, PRIVATE)
    assert bytes(SetAsideEntry.objects.get().body) == REMOVED_MARK.encode()

    later = record(candidate, chat_request(PRIVATE), in_events(PRIVATE))
    assert later.preview == later.text == REMOVED_MARK
    assert b"diagnosis" not in read_body(later, "request")

    removal.forget_removed_passages([candidate.pk])
    assert "diagnosis" not in RemovedPassage.objects.get().passage_encrypted
    lifecycle.mark_submitted(candidate)
    removal.forget_removed_passages([candidate.pk])
    assert not RemovedPassage.objects.exists()


def test_a_lost_encryption_key_does_not_stop_recording(candidate, settings):
    removal.replace_passage(candidate.pk, PRIVATE)
    settings.ENCRYPTION_KEYS = ["another-key-that-is-long-enough-0123456789"]
    assert record_chat(candidate, "Hello").preview == "Hello"


def test_erasure_takes_everything_and_a_call_in_flight_brings_nothing_back(
    transactional_db, candidate, other_candidate
):
    words = "my-unmistakable-words"
    record_chat(candidate, words * 100, words)
    persist.store(candidate.pk, [Entry("1", candidate.pk, b"?", words.encode())])
    journal(candidate, chat_request(words))
    claimed_already = entries(candidate, chat_request(words), chat_reply(words))
    theirs = record_chat(other_candidate, "Theirs")

    assert removal.erase_account(candidate.pk) == 1
    persist.store(candidate.pk, [*claimed_already, Entry("2", candidate.pk, b"?", words.encode())])
    removal.wipe_deleted()

    assert removal.erase_account(candidate.pk) == 0
    assert (stored_bytes(candidate.pk), live().backlog().entries) == (0, 0)
    assert list(Exchange.objects.all()) == [theirs]
    if not settings.SCALED:
        files = [*settings.DATA_DIR.glob("*.sqlite3*"), *Path(settings.LIVE_URL).parent.iterdir()]
        assert not [path for path in files if words.encode() in path.read_bytes()]
