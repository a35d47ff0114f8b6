import json
import random

import pytest

from proxy.archive import body_rewriting, removal
from proxy.archive.bodies import read_body, stored_bytes
from proxy.archive.passages import REMOVED_MARK
from proxy.models import Body
from tests.support.recording import chat_reply, chat_request, record

PASSAGE = "zebra-lantern"
NOISE = random.Random(1).randbytes(4000).hex()


def request(number, words):
    """Two conversations, of which one has the passage for a while."""
    pasted = [words] if number % 2 and 2 < number < 10 else []
    return chat_request(NOISE[number % 2 * 3000 :][:5000], *pasted, *map(str, range(number)))


@pytest.fixture
def session(candidate, monkeypatch):
    monkeypatch.setattr(body_rewriting, "BODIES_PER_STEP", 3)
    return [record(candidate, request(n, PASSAGE), chat_reply("Fine")) for n in range(14)]


def read(session):
    return [json.loads(read_body(exchange, "request")) for exchange in session]


def after_each(monkeypatch, method, act):
    original = getattr(body_rewriting._Step, method)

    def wrapped(*arguments):
        result = original(*arguments)
        act()
        return result

    monkeypatch.setattr(body_rewriting._Step, method, wrapped)


def test_every_body_reads_back_after_every_step(candidate, session, monkeypatch):
    states, size = [], stored_bytes(candidate.pk)
    after_each(monkeypatch, "save", lambda: states.append(read(session)))
    removal.replace_passage(candidate.pk, PASSAGE)

    assert {str(state).count(PASSAGE) for state in states} == {4, 3, 2, 1, 0}
    assert states[-1] == [request(n, REMOVED_MARK) for n in range(14)]
    assert stored_bytes(candidate.pk) < 1.1 * size


def test_a_call_that_is_stored_in_the_middle_of_a_step_reads_back(candidate, monkeypatch):
    first = record(candidate, request(3, PASSAGE), chat_reply("Fine"))
    later = []

    def store_one():
        if not later:
            later.append(record(candidate, request(5, PASSAGE), chat_reply("Fine")))

    after_each(monkeypatch, "prepare", store_one)
    removal.replace_passage(candidate.pk, PASSAGE)

    assert Body.objects.get(exchange=later[0], direction="request").base.exchange == first
    assert read([first, *later]) == [request(3, REMOVED_MARK), request(5, REMOVED_MARK)]
