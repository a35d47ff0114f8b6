import io
import re
import time
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from allauth.mfa.totp.internal.auth import TOTP, format_hotp_value, hotp_value
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from assessments import audit
from assessments.models.audit import AuditEntry
from assessments.models.organisation import Organisation
from assessments.models.staff import ApiToken, StaffLink, User
from assessments.team import management, members, tokens
from tests.support.cast import pages_for
from tests.support.forms import Form
from tests.support.install import PASSWORD


@pytest.fixture
def member(admin):
    admin.set_password(PASSWORD)
    admin.save()
    return admin


def link_for(user):
    return urlsplit(members.issue_link(user)).path


def sign_in(client, password=PASSWORD):
    return client.post("/accounts/login/", {"login": "Admin@example.com", "password": password})


def is_signed_in(client):
    return client.get("/accounts/").status_code == 200


def test_the_first_admins_link_works_once(client, db):
    link = link_for(None)
    form = {"organisation": "Sample Ltd", "email": "First@example.com", "password": PASSWORD}
    assert client.post(link, form).status_code == 302

    assert is_signed_in(client)
    assert (User.objects.get().email, User.objects.get().role) == ("first@example.com", "admin")
    assert Organisation.load().name == "Sample Ltd"
    assert Client().post(link, {**form, "email": "second@example.com"}).status_code == 410


def test_a_weak_password_is_refused_and_the_link_survives(client, outsider):
    link = link_for(outsider)
    assert "too short" in client.post(link, {"password": "short"}).text
    assert client.post(link, {"password": PASSWORD}).status_code == 302


def test_an_expired_link_says_what_to_do(client, outsider):
    link = link_for(outsider)
    StaffLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    reply = client.get(link)
    assert (reply.status_code, "Ask an admin" in reply.text) == (410, True)


def test_guessing_is_throttled_even_for_the_right_password(client, member):
    assert sign_in(Client()).status_code == 302
    for _ in range(5):
        assert "not correct" in sign_in(client, "a wrong guess").text
    assert "Too many failed" in sign_in(client).text
    assert not is_signed_in(client)


def test_the_admins_own_sign_in_form_is_no_way_round(client, member):
    client.post("/admin/login/", {"username": member.email, "password": PASSWORD})
    assert not is_signed_in(client)


def test_totp_guards_both_the_password_and_a_new_link(client, member):
    sign_in(client)
    client.post("/accounts/confirm/", {"password": PASSWORD})
    client.get("/accounts/2fa/totp/activate/")
    secret = client.session["mfa.totp.secret"]

    def code(step):
        return {"code": format_hotp_value(hotp_value(secret, int(time.time()) // 30 + step))}

    assert client.post("/accounts/2fa/totp/activate/", code(0), follow=True).status_code == 200
    assert secret not in str(list(member.authenticator_set.values()))

    by_link, by_password = Client(), Client()
    by_link.post(link_for(member), {"password": PASSWORD})
    sign_in(by_password)
    assert not is_signed_in(by_link)
    assert not is_signed_in(by_password)
    by_password.post("/accounts/2fa/authenticate/", code(1))
    assert is_signed_in(by_password)


@pytest.mark.parametrize("by", ["page", "command"])
def test_a_lost_second_factor_is_reset_by_an_admin_or_on_the_server(client, member, by):
    lost_device, colleague = (
        pages_for(member),
        User.objects.create(email="b@example.com", role="admin"),
    )
    TOTP.activate(member, "JBSWY3DPEHPK3PXP")
    if by == "page":
        question = Form(pages_for(colleague).get("/admin/settings/staff/"), "second-factor").send()
        Form(question, "held").send()
    else:
        call_command("invite", member.email, "--reset-second-factor", stdout=io.StringIO())
    sign_in(client)
    assert (is_signed_in(client), is_signed_in(lost_device)) == (True, False)
    assert AuditEntry.objects.get(action="second_factor_reset").detail == member.email


def test_reactivating_revives_no_session_token_or_link(admin, outsider):
    session, link = pages_for(outsider), link_for(outsider)
    token, colleague = tokens.issue_token(outsider, audit.SYSTEM), pages_for(admin)
    for is_active in (False, True):
        management.change(outsider, {"is_active": is_active}, audit.SYSTEM)
    assert (is_signed_in(session), is_signed_in(colleague)) == (False, True)
    assert (tokens.user_for_token(token), Client().get(link).status_code) == (None, 410)


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(client, member):
    sign_in(client)
    token = re.search(r"ht-\w+", client.post("/accounts/", {"label": "ATS"}).text)[0]
    assert token not in client.get("/accounts/").text + str(list(ApiToken.objects.values()))
    assert tokens.user_for_token(token) == member

    client.post(f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert tokens.user_for_token(token) is None


def test_pages_allow_no_inline_script_or_eval(client, db):
    policy = client.get("/accounts/login/")["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
