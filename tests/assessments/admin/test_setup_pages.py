"""Providers, prices, assessments, the organisation and staff, as an admin's browser posts them."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from assessments.admin.assessment_form import SECTIONS
from assessments.enrollment.notice import notice_for
from assessments.models.assessment import Assessment
from assessments.models.audit import AuditEntry
from assessments.models.staff import User
from assessments.team import members
from proxy.models import Account, PriceOverride, Upstream
from tests.support.cast import api_for, pages_for


@pytest.fixture
def pages(admin):
    return pages_for(admin)


def page_of(row):
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])


def untouched(pages, assessment):
    """What the browser would post for the assessment's form as it is shown."""
    form = pages.get(page_of(assessment)).context["adminform"].form
    shown = {
        name: form[name].value()
        if isinstance(form[name].value(), bool | list)
        else form.fields[name].widget.format_value(form[name].value())
        for names in SECTIONS.values()
        for name in names
    }
    return {name: value for name, value in shown.items() if value}


def test_a_provider_gets_its_usual_address_and_keeps_its_key_unseen(pages):
    given = {"name": "main", "kind": "anthropic"}
    pages.post(reverse("admin:proxy_upstream_add"), given | {"api_key": "sk-sample-secret"})
    made = Upstream.objects.get()
    assert made.base_url == "https://api.anthropic.com"
    assert b"sample-secret" not in pages.get(page_of(made)).content
    pages.post(page_of(made), given | {"served_models": "claude-*\r\n\r\nother, third"})
    made.refresh_from_db()
    assert (made.api_key, made.served_models) == (
        "sk-sample-secret",
        ["claude-*", "other", "third"],
    )
    moved = pages.post(page_of(made), given | {"base_url": "https://other.invalid"})
    assert "Enter the key again" in moved.text
    refused = pages.post(page_of(made), given | {"name": "", "api_key": "sk-sample-second"})
    assert "sample-second" not in refused.text


def test_the_connection_test_says_what_it_found(pages, provider):
    made = Upstream.objects.create(name="local", kind="openai", base_url=provider.url)
    reply = pages.post(reverse("provider-test", args=[made.pk]), follow=True)
    assert "They include gpt-4o" in reply.text


def test_a_provider_in_use_is_not_deleted(pages, upstream, assessment):
    route = reverse("admin:proxy_upstream_delete", args=[upstream.pk])
    assert "Rate limiter" in pages.post(route, {"post": "yes"}).text
    assessment.upstreams.clear()
    pages.post(route, {"post": "yes"})
    assert (Upstream.objects.count(), AuditEntry.objects.first().action) == (0, "provider_deleted")


def test_a_price_is_typed_and_shown_in_dollars(pages):
    given = {"model": "house-*", "input_micros": "0.075", "output_micros": "10"}
    listing = pages.post(reverse("admin:proxy_priceoverride_add"), given, follow=True)
    assert PriceOverride.objects.values_list("input_micros", "output_micros").get() == (75e3, 1e7)
    assert ">$0.075<" in listing.text
    assert ">$10<" in listing.text


def test_saving_an_untouched_assessment_changes_nothing(pages, assessment, reviewer):
    assessment.model_aliases, assessment.budget_micros = {"big": "gpt-5"}, 12_340_000
    assessment.save()
    before = Assessment.objects.values().get()
    assert pages.post(page_of(assessment), untouched(pages, assessment)).status_code == 302
    assert Assessment.objects.values().get() == before
    assert not AuditEntry.objects.exists()


def test_an_assessments_plain_lines_and_dollars_reach_a_working_key(pages, assessment, candidate):
    given = untouched(pages, assessment) | {
        "budget_micros": "7.5",
        "allowed_models": "gpt-*\r\nclaude-*",
        "model_aliases": "big = gpt-5\r\n",
        "starter": SimpleUploadedFile("task.zip", b"PK\x03\x04"),
    }
    assert pages.post(page_of(assessment), given).status_code == 302
    assert Account.objects.values_list(
        "budget_micros", "allowed_models", "model_aliases"
    ).get() == (
        7_500_000,
        ["gpt-*", "claude-*"],
        {"big": "gpt-5"},
    )
    assert "Remove the present archive, task.zip" in pages.get(page_of(assessment)).text


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"model_aliases": "big gpt-5"}, "Write line 1 as"),
        ({"budget_micros": "-1"}, "greater than or equal to 0"),
        ({"allowed_models": " "}, "required"),
        ({"starter": SimpleUploadedFile("task.zip", b"hello")}, "must be a zip"),
    ],
)
def test_a_bad_assessment_is_explained(pages, assessment, wrong, cause):
    assert cause in pages.post(page_of(assessment), untouched(pages, assessment) | wrong).text


def test_the_cursor_warning_follows_the_public_url(pages, assessment, settings):
    assert "Cursor calls from its own servers" in pages.get(page_of(assessment)).text
    settings.PUBLIC_URL = "https://hermes.example.com"
    assert "Cursor calls from its own servers" not in pages.get(page_of(assessment)).text


def test_the_organisation_is_named_in_the_notice(pages, assessment):
    periods = {"retention_days": 90, "record_retention_days": 400, "lawful_basis": "consent"}
    pages.post(reverse("organisation"), {"name": "Sample Ltd", **periods})
    assert "Sample Ltd" in notice_for(assessment).text
    assert AuditEntry.objects.first().action == "organisation_changed"


def test_staff_are_invited_by_a_link(pages):
    given = {"email": "New@example.com", "role": "reviewer"}
    link = pages.post(reverse("staff-list"), given).context["secret"]
    invited = members.usable_link(link.split("/")[-2]).user
    assert (invited.email, invited.role) == ("new@example.com", "reviewer")
    assert "already on the staff" in pages.post(reverse("staff-list"), given).text


@pytest.mark.parametrize("change", [{"role": "reviewer", "is_active": "on"}, {"role": "admin"}])
def test_the_last_admin_who_can_sign_in_stays(pages, admin, change):
    second = User.objects.create(email="second@example.com", role="admin", password="!")
    route = reverse("staff-edit", args=[admin.pk])
    assert "no admin who can sign in" in pages.post(route, change).text
    assert (
        api_for(admin).patch(f"/api/v1/staff/{admin.pk}/", {"is_active": False}).status_code == 409
    )
    assert User.objects.get(pk=admin.pk).is_admin
    second.set_password("sample password")
    second.save()
    pages.post(route, change)
    assert not User.objects.get(pk=admin.pk).is_admin
