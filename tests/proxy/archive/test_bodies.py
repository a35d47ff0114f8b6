import io
import random

import pytest
from django.core.management import CommandError, call_command

from proxy.archive import chains, persist
from proxy.archive.bodies import (
    DamagedBody,
    chain_of,
    read_body,
    read_session,
    stored_bytes,
)
from proxy.archive.caches import Cache
from proxy.models import Body, Exchange
from tests.support.agent_session import agent_session
from tests.support.recording import entries, record, record_chat


def store_session(owner, session):
    made = [entries(owner, *exchange, path="/v1/messages") for exchange in session]
    for start in range(0, len(made), 7):
        persist.store(owner.pk, [entry for pair in made[start : start + 7] for entry in pair])
    return list(Exchange.objects.filter(account=owner.pk))


def short_session(turns, **options):
    return list(agent_session(turns, read=300, preamble=2000, **options))


def verify():
    output = io.StringIO()
    try:
        call_command("verify", stdout=output)
    except CommandError as error:
        return output.getvalue(), str(error)
    return output.getvalue(), ""


def test_a_session_takes_less_room_than_its_last_request(candidate):
    session = list(agent_session(60, edited=True, side_calls=True))
    exchanges = store_session(candidate, session)

    in_rows = sum(len(data) for data in Body.objects.values_list("data", flat=True))
    assert in_rows < stored_bytes(candidate.pk) < len(session[-2][0])
    assert [bodies for _, *bodies in read_session(exchanges)] == [list(pair) for pair in session]


def test_no_body_is_far_from_its_root(candidate, monkeypatch):
    monkeypatch.setattr(chains, "STRIDE", 4)
    monkeypatch.setattr(chains, "CHAIN_LENGTH", 12)
    session = short_session(30)
    exchanges = store_session(candidate, session)

    requests = Body.objects.filter(direction="request")
    assert max(len(chain_of(row.pk)) for row in requests) == 4 + 2
    assert requests.filter(base=None).count() == 3
    assert [read_body(exchange, "request") for exchange in exchanges] == [r for r, _ in session]


def test_a_worker_that_remembers_nothing_continues_the_chain(candidate, monkeypatch):
    session = short_session(6)
    for request, reply in session:
        monkeypatch.setattr(chains, "_latest", Cache(2**20, seconds=1))
        exchange = record(candidate, request, reply, path="/v1/messages")
    assert len(chain_of(exchange.bodies.get(direction="request").pk)) == 6
    assert read_body(exchange, "request") == session[-1][0]


def test_a_chain_stays_within_one_candidate(candidate, other_candidate):
    session = short_session(4)
    store_session(candidate, session)
    theirs = store_session(other_candidate, session)
    Exchange.objects.filter(account=candidate.pk).delete()
    assert read_body(theirs[-1], "request") == session[-1][0]
    assert stored_bytes(candidate.pk) == 0


def test_a_session_is_read_in_a_constant_number_of_queries(candidate, django_assert_num_queries):
    exchanges = store_session(candidate, short_session(20, side_calls=True))
    with django_assert_num_queries(1):
        list(read_session(exchanges))


def test_verify_finds_any_flipped_bit_and_names_the_exchange(candidate):
    first, second, third = store_session(candidate, short_session(3))
    assert verify() == ("Checked 6 stored bodies. Each matches its hash.\n", "")
    row = Body.objects.filter(exchange=second, direction="request")
    sound = bytes(row.get().data)

    for bit in random.Random(1).sample(range(len(sound) * 8), 25):
        flipped = bytearray(sound)
        flipped[bit // 8] ^= 1 << bit % 8
        row.update(data=bytes(flipped))
        report, error = verify()
        assert f"request of exchange {second.pk} is damaged" in report
        assert f"request of exchange {third.pk} is built on a damaged body" in report
        assert str(first.pk) not in report
        assert error.startswith("2 of 6 stored bodies")


@pytest.mark.parametrize("damage", [{"sha256": "0" * 64}, {"format_version": 2}, {"size": 1}])
def test_a_body_that_fails_its_check_is_never_returned(candidate, damage):
    exchange = record_chat(candidate, "Hello")
    exchange.bodies.update(**damage)
    with pytest.raises(DamagedBody, match=str(exchange.pk)):
        read_body(exchange, "request")


def test_verify_notices_a_body_that_has_gone(candidate):
    exchange = record_chat(candidate, "Hello")
    exchange.bodies.filter(direction="response").delete()
    assert f"The response of exchange {exchange.pk} is missing." in verify()[0]


def test_a_new_body_is_not_built_on_a_damaged_one(candidate, monkeypatch):
    earlier, later = short_session(2)
    record(candidate, *earlier, path="/v1/messages").bodies.update(data=b"damaged")
    monkeypatch.setattr(chains, "_latest", Cache(2**20, seconds=1))
    assert read_body(record(candidate, *later, path="/v1/messages"), "request") == later[0]
