from typing import Any

from django import forms

from assessments.forms.changes import ChangesOnly
from assessments.integrations.admin_actions import ADDRESSES, MAX_SECRET_CHARS
from assessments.integrations.registry import SYSTEMS
from assessments.models.assessment import Assessment
from assessments.models.integrations import MAX_ID_CHARS, MAX_NAME_CHARS, Integration

_ADDRESS_LABELS = dict(zip(ADDRESSES, ("API address", "Token address"), strict=True))


class IntegrationForm(ChangesOnly, forms.Form):
    """Its fields are those of the integration's system."""

    def __init__(self, data: Any, integration: Integration) -> None:
        super().__init__(data)
        self.adds = integration._state.adding
        system = SYSTEMS[integration.kind]
        for name, label in system.credentials.items():
            self.fields[name] = self._secret(label, required=self.adds)
        if not self.adds:
            self.fields["webhook_secret"] = self._secret("Webhook secret", required=False)
            self.fields[
                "webhook_secret"
            ].help_text = f"If you change it, change it in {integration} too."
        for name, label in _ADDRESS_LABELS.items():
            if usual := getattr(system, name):
                self.fields[name] = forms.CharField(
                    label=label,
                    max_length=200,
                    required=False,
                    initial=getattr(integration, name) or usual,
                    help_text="Leave as it is, unless you use a sandbox or a relay.",
                )

    def _secret(self, label: str, *, required: bool) -> forms.CharField:
        hint = "" if self.adds else "Stored. Leave empty to keep it."
        widget = forms.PasswordInput({"autocomplete": "new-password", "placeholder": hint})
        # A key that is kept through an error is not in the page, so the browser must not insist.
        self.use_required_attribute = False
        return forms.CharField(
            label=label, max_length=MAX_SECRET_CHARS, required=required, widget=widget
        )


class RuleForm(forms.Form):
    job = forms.CharField(label="Job ID", max_length=MAX_ID_CHARS)
    stage = forms.CharField(label="Stage ID", max_length=MAX_ID_CHARS)
    assessment = forms.ModelChoiceField(
        Assessment.objects.only("slug", "title"),
        label="Invite to",
        to_field_name="slug",
        empty_label="Choose an assessment",
    )
    invite_missed = forms.BooleanField(required=False)


class AddressForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_CHARS)
    email = forms.EmailField(label="Email address", max_length=254)
