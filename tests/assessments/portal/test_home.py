import re
from datetime import timedelta

import pytest
from django.utils import timezone

from assessments import audit
from assessments.enrollment import lifecycle, links
from assessments.enrollment.notice import notice_for
from assessments.models.enrollment import Enrollment
from proxy.models import Upstream
from tests.assessments.portal.visiting import fields_of, form_ids, key_in, post, send, visit
from tests.support.cast import api_with

BRIEF = "token bucket"


def change(enrollment, **fields):
    Enrollment.objects.filter(pk=enrollment.pk).update(**fields)


def works(key):
    return api_with(key).get("/api/v1/me/").status_code == 200


def test_the_invitation_shows_terms_and_choices_but_no_brief_or_key(invited):
    page = visit(invited)
    assert form_ids(page) == ["consent", "unrecorded", "decline"]
    for words in ("3 h", "$20", "Scrutiny", "login name", "provider.invalid"):
        assert words in page.text
    assert BRIEF not in page.text
    assert "checked" not in page.text
    assert invited.account.key_hash is None
    assert "no-store" in page["Cache-Control"]


def test_consent_shows_the_key_once_and_start_shows_the_brief(invited):
    fields = fields_of(visit(invited), "consent")
    page = post(invited, fields)
    assert works(key_in(page))
    assert form_ids(page) == ["start", "withdraw"]
    assert invited.consent.notice_sha256 == notice_for(invited.assessment).sha256
    assert BRIEF not in page.text

    again = post(invited, fields | {"once": "from another tab"})
    assert (again.status_code, key_in(again), key_in(visit(invited))) == (409, None, None)
    assert works(key_in(page))

    assert BRIEF in send(invited, "start").text
    assert invited.deadline - invited.started_at == timedelta(hours=3)


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ({"agree": ""}, 400, "tick the box"),
        ({"agree": "false"}, 400, "tick the box"),
        ({"notice": "0" * 64}, 409, "notice changed"),
        ({"do": "start"}, 409, "cannot be done"),
        ({"do": "replace-key"}, 409, "no working key"),
        ({"do": "\0"}, 400, "not recognised"),
    ],
)
def test_a_bad_form_changes_nothing_and_names_the_cause(invited, changes, status, cause):
    page = send(invited, "consent", **changes)
    assert (page.status_code, invited.state, invited.consent) == (status, "invited", None)
    assert cause in page.text
    assert "consent" in form_ids(page)


def test_declining_is_one_step(invited):
    assert "You have declined" in send(invited, "decline").text
    assert invited.state == "declined"


def test_the_unrecorded_route_has_the_same_brief_and_a_key_without_models(invited):
    me = api_with(key_in(send(invited, "unrecorded"))).get("/api/v1/me/").json()
    assert (me["recorded"], me["base_urls"], me["tools"]) == (False, {}, {})
    assert BRIEF in send(invited, "start").text


def test_the_unrecorded_route_can_be_switched_off(invited, assessment):
    assessment.allow_unrecorded = False
    assessment.save()
    assert "unrecorded" not in form_ids(visit(invited))
    assert send(invited, "consent", do="unrecorded").status_code == 400


def test_withdrawal_stops_the_key_and_can_be_undone_for_a_week(candidate):
    assert BRIEF not in send(candidate, "withdraw").text
    assert not works(candidate.key)
    send(candidate, "undo-withdrawal")
    assert (candidate.state, works(candidate.key)) == ("started", True)

    send(candidate, "withdraw")
    change(candidate, withdrawn_at=timezone.now() - timedelta(days=7))
    assert form_ids(visit(candidate)) == []
    assert post(candidate, {"do": "undo-withdrawal"}).status_code == 409


def test_a_lost_key_is_replaced(candidate):
    assert works(key_in(send(candidate, "replace-key")))
    assert not works(candidate.key)


def test_a_new_provider_is_offered_only_after_new_consent(candidate, assessment):
    added = Upstream.objects.create(name="b", kind="anthropic", base_url="https://b.invalid")
    assessment.upstreams.add(added)
    assert "Claude Code" not in visit(candidate, "setup/").text
    assert "new-terms" not in form_ids(send(candidate, "new-terms"))
    assert "Claude Code" in visit(candidate, "setup/").text


def test_a_replaced_link_is_stale_and_reveals_nothing(candidate):
    replaced = Enrollment.objects.get(pk=candidate.pk)
    links.replace_link(replaced, audit.SYSTEM)
    page = visit(candidate)
    assert page.status_code == 404
    assert "This link does not work" in page.text
    assert candidate.name not in page.text
    assert post(candidate, {"do": "withdraw"}).status_code == 404
    assert candidate.state == "started"


def test_the_page_follows_the_clock_before_any_sweep(invited, candidate):
    change(invited, invitation_expires_at=timezone.now())
    change(candidate, deadline=timezone.now())
    assert "invitation has expired" in visit(invited).text
    assert form_ids(visit(invited)) == []
    assert "Time ran out" in visit(candidate).text


def test_a_revoked_candidate_keeps_their_rights_but_not_the_brief(candidate):
    lifecycle.set_revoked(candidate, True, audit.SYSTEM)
    page = visit(candidate)
    assert form_ids(page) == ["withdraw"]
    assert BRIEF not in page.text


def test_a_decision_is_not_given_away(candidate, admin):
    lifecycle.mark_submitted(candidate)
    before = re.sub(r'"once" value="[^"]+"', "", visit(candidate).text)
    lifecycle.decide(candidate, audit.Actor("page", admin), decision="do_not_advance")
    assert re.sub(r'"once" value="[^"]+"', "", visit(candidate).text) == before


def test_names_stay_text(invited):
    change(invited, name="<script>alert(1)</script>")
    assert "&lt;script&gt;alert(1)" in visit(invited).text


def test_the_candidate_sees_how_often_their_session_was_opened(candidate, admin, reviewer):
    assert "Nobody has opened" in visit(candidate, "data/").text
    for user in (admin, reviewer, reviewer):
        audit.record_view(audit.Actor("page", user), candidate)
    assert "2 times" in visit(candidate, "data/").text
