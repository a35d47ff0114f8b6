"""The gateway's copy of accounts follows the database."""

import pytest
from django.db import transaction

from assessments.enrollment.keys import replace_key
from proxy import accounts, health
from proxy.connection import live
from proxy.live.documents import COMPLETE
from proxy.models import Account
from tests.support.gateway import RunningGateway
from tests.support.wire import CHAT

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def upstream(upstream, provider):
    upstream.base_url = provider.url
    upstream.save()
    return upstream


@pytest.fixture
def status_for(settings, candidate):
    accounts.reconcile()
    with RunningGateway(settings.LIVE_URL, settings.ENCRYPTION_KEYS) as gateway:

        def call(key):
            headers = {"x-api-key": key}
            return gateway.http.post(CHAT.path, json=CHAT.request, headers=headers).status_code

        yield call


def test_a_replaced_key_stops_and_its_spend_stays(candidate, status_for):
    assert status_for(candidate.key) == 200
    new_key = replace_key(candidate)
    assert (status_for(candidate.key), status_for(new_key)) == (401, 200)
    assert accounts.spend(candidate.account_id) == (12_000, 3000)


def test_a_revocation_bites_before_its_commit_and_is_undone_if_that_fails(candidate, status_for):
    account = Account.objects.get(pk=candidate.account_id)
    with transaction.atomic():
        account.closed_reason = "Stopped."
        account.save()
        accounts.publish(account)
        assert status_for(candidate.key) == 403
        transaction.set_rollback(True)

    assert [refusal.message for refusal in accounts.recent_refusals(account.pk)] == ["Stopped."]
    accounts.reconcile()
    assert status_for(candidate.key) == 200


def test_lost_key_state_is_restored(candidate, status_for):
    live().remove("account", str(candidate.account_id))
    live().remove("install", COMPLETE)
    assert status_for(candidate.key) == (503 if live().can_be_wiped else 401)
    accounts.restore_if_lost()
    assert status_for(candidate.key) == 200


def test_a_forgotten_account_stays_forgotten(candidate, other_candidate, status_for):
    status_for(candidate.key)
    accounts.forget(candidate.account_id)
    accounts.reconcile()
    assert health.journal_backlog().entries == 0
    assert (status_for(candidate.key), status_for(other_candidate.key)) == (401, 200)


def test_a_key_that_cannot_be_decrypted_raises_an_alert_until_it_is_replaced(
    candidate, upstream, status_for
):
    upstream.api_key_encrypted = "encrypted-with-a-lost-key"
    upstream.save()
    accounts.publish_upstream(upstream)
    assert status_for(candidate.key) == 403
    assert [failing.problem for failing in health.failing_upstreams()] == ["key_refused"]

    upstream.api_key = "sk-sample-second-key"
    upstream.save()
    accounts.publish_upstream(upstream)
    assert (health.failing_upstreams(), status_for(candidate.key)) == ([], 200)
