"""Reading the audit log. Nothing in Hermes changes or deletes an entry."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.db.models import QuerySet

from assessments.lib.csv_export import csv_text
from assessments.models.audit import AuditEntry
from assessments.models.staff import User
from assessments.privacy.export_data import pages

COLUMNS = ("at", "user__email", "channel", "action", "enrollment", "detail")
HEADINGS = ("Time (UTC)", "Staff member", "Through", "Action", "Candidate id", "Detail")


class AuditFilter(forms.Form):
    candidate = forms.UUIDField(required=False, widget=forms.HiddenInput)
    staff = forms.ModelChoiceField(
        User.objects.all(), to_field_name="email", required=False, empty_label="Anyone"
    )
    action = forms.CharField(required=False, max_length=50, widget=forms.Select)
    channel = forms.ChoiceField(
        label="Through", choices=[("", "Any"), *AuditEntry.Channel.choices], required=False
    )
    since = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))

    def offer_actions(self) -> None:
        actions = AuditEntry.objects.order_by("action").values_list("action", flat=True).distinct()
        named = [(action, AuditEntry(action=action).action_words) for action in actions]
        self.fields["action"].widget.choices = [("", "Any"), *named]

    def entries(self) -> QuerySet[AuditEntry]:
        """None at all if a filter is not valid."""
        if not self.is_valid():
            return AuditEntry.objects.none()
        lookups = {
            "candidate": "enrollment",
            "staff": "user",
            "since": "at__date__gte",
            "until": "at__date__lte",
        }
        given: dict[str, Any] = {
            lookups.get(name, name): value for name, value in self.cleaned_data.items() if value
        }
        return AuditEntry.objects.filter(**given)


def csv_chunks(entries: QuerySet[AuditEntry]) -> Iterator[bytes]:
    yield csv_text([HEADINGS]).encode()
    for page in pages(entries, 900):
        yield csv_text(page.values_list(*COLUMNS)).removeprefix("\ufeff").encode()
