"""Form fields that let an admin type dollars and plain lines, and choose reviewers."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import Q

from assessments.lib import validators
from assessments.models.staff import User
from assessments.submission.reflection import check_questions
from proxy.protocols.values import storable


def offer_reviewers(field: Any, current: Iterable[User]) -> None:
    """Someone who may not sign in is listed only while assigned, so that they can be removed."""
    field.queryset = User.objects.filter(Q(is_active=True) | Q(pk__in=[u.pk for u in current]))
    field.label_from_instance = lambda user: f"{user}{'' if user.is_active else ' (no access)'}"


class _DollarsInput(forms.NumberInput):
    def format_value(self, value: Any) -> str | None:
        # A saved value is an integer; what was typed comes back as text.
        if isinstance(value, int):
            value = f"{validators.to_dollars(value):f}"
        return super().format_value(value)


class DollarsField(forms.DecimalField):
    """Shows dollars, and cleans to micro-dollars."""

    widget = _DollarsInput

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=Decimal(0), max_value=validators.MAX_DOLLARS, **options)

    def clean(self, value: Any) -> int | None:
        dollars = super().clean(value)
        return None if dollars is None else validators.to_micros(dollars)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(
            None if initial is None else validators.to_dollars(initial), data
        )


class LinesField(forms.Field):
    """Model names or globs, one to a line or apart by commas. Cleans to a list."""

    widget = forms.Textarea({"rows": 3, "spellcheck": "false", "class": "lines"})
    default_validators = [validators.check_model_names]

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        lines = (line.strip() for line in (value or "").replace(",", "\n").splitlines())
        return list(dict.fromkeys(filter(None, lines)))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (initial or []) != self.to_python(data)


class QuestionsField(LinesField):
    """Sentences, one to a line."""

    widget = forms.Textarea({"rows": 4})
    default_validators = [check_questions]

    def to_python(self, value: Any) -> list[str]:
        lines = (" ".join(line.split()) for line in storable(value or "").splitlines())
        return list(dict.fromkeys(filter(None, lines)))


class AliasesField(forms.Field):
    """Lines of `alias = model`. Cleans to a dictionary."""

    widget = LinesField.widget
    default_validators = [validators.check_aliases]

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return "\n".join(f"{alias} = {model}" for alias, model in value.items())
        return value

    def to_python(self, value: Any) -> dict[str, str]:
        aliases: dict[str, str] = {}
        for number, line in enumerate((value or "").splitlines(), start=1):
            alias, _, model = map(str.strip, line.partition("="))
            if line.strip() and not (alias and model):
                raise forms.ValidationError(f"Write line {number} as: alias = model")
            if alias and aliases.setdefault(alias, model) != model:
                raise forms.ValidationError(f"Line {number} gives {alias} a second meaning.")
        return aliases

    def has_changed(self, initial: Any, data: Any) -> bool:
        try:
            return (initial or {}) != self.to_python(data)
        except forms.ValidationError:
            return True
