from typing import Any

from django import forms
from django.http import HttpRequest

from assessments import access
from assessments.admin.base import Pages
from assessments.admin.fields import DollarsField
from assessments.lib import validators
from assessments.providers import upstreams
from proxy import health
from proxy.models import PriceOverride


class PriceForm(forms.ModelForm[PriceOverride]):
    input_micros = DollarsField(label="Input")
    output_micros = DollarsField(label="Output")
    cache_read_micros = DollarsField(
        label="Cache read", required=False, help_text="Empty charges the input rate."
    )
    cache_write_micros = DollarsField(
        label="Cache write", required=False, help_text="Empty charges the input rate."
    )
    cache_write_1h_micros = DollarsField(
        label="Cache write, for an hour", required=False, help_text="Empty charges a cache write."
    )


_RATES = tuple(PriceForm.declared_fields)


def _rate(micros: int | None) -> str | None:
    """Exact, where `wording.dollars` would round a fraction of a cent."""
    if micros is None:
        return None
    return f"${validators.to_dollars(micros):,.6f}".rstrip("0").rstrip(".")


class PricePages(Pages[PriceOverride]):
    about = (
        "In dollars per million tokens. A change applies to calls made from then on, and "
        "corrects those that were charged an assumed price."
    )
    when_empty = "Hermes knows most models' list prices. Add one only where yours differs."
    form = PriceForm
    fieldsets = [(None, {"fields": ["model"]}), ("Dollars per million tokens", {"fields": _RATES})]
    list_display = ["model", "input", "output", "cache_read", "cache_write"]

    def input(self, price: PriceOverride) -> str | None:
        return _rate(price.input_micros)

    def output(self, price: PriceOverride) -> str | None:
        return _rate(price.output_micros)

    def cache_read(self, price: PriceOverride) -> str | None:
        return _rate(price.cache_read_micros)

    def cache_write(self, price: PriceOverride) -> str | None:
        return _rate(price.cache_write_micros)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"model": next(iter(health.unpriced_models()), "")}

    def save_model(self, request: HttpRequest, obj: PriceOverride, form: Any, change: bool) -> None:
        upstreams.save_price(obj, access.actor_of(request), form.changed_data)

    def delete_model(self, request: HttpRequest, obj: PriceOverride) -> None:
        upstreams.delete_price(obj, access.actor_of(request))
