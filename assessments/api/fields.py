"""Parts that the staff API's serializers share."""

import base64
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TypeVar

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from assessments.lib import validators
from assessments.models.staff import User

Instance = TypeVar("Instance")


class Strict(serializers.Serializer[Instance]):
    """Refuses a field that it does not know: a misspelt budget would otherwise mean no limit."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := sorted(set(data) - set(self.fields))):
            raise serializers.ValidationError(
                {name[:80]: ["There is no such field."] for name in unknown[:20]}
            )
        return super().to_internal_value(data)


@extend_schema_field({"type": "number", "minimum": 0, "maximum": validators.MAX_DOLLARS})
class Dollars(serializers.Field[int, Any, float, Any]):
    """Dollars outside, micro-dollars inside."""

    _number = serializers.DecimalField(
        None, None, min_value=Decimal(0), max_value=Decimal(validators.MAX_DOLLARS)
    )

    def to_internal_value(self, data: Any) -> int:
        return validators.to_micros(self._number.run_validation(data))

    def to_representation(self, value: int) -> float:
        return float(validators.to_dollars(value))


def optional_dollars(source: str) -> Dollars:
    return Dollars(source=source, required=False, allow_null=True)


def model_names(**options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(),
        validators=[validators.check_model_names],
        required=False,
        **options,
    )


def staff_by_email(**options: Any) -> "serializers.SlugRelatedField[User]":
    return serializers.SlugRelatedField(
        slug_field="email", queryset=User.objects.all(), many=True, **options
    )


def checked(serializer: serializers.BaseSerializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def apply(instance: object, data: Mapping[str, Any]) -> list[str]:
    """Set the attributes without saving. Returns the names of those that changed."""
    changed = [name for name, value in data.items() if getattr(instance, name) != value]
    for name in changed:
        setattr(instance, name, data[name])
    return changed


@extend_schema_field({"type": "string", "format": "byte"})
class Base64(serializers.Field[bytes, Any, str, Any]):
    """A file inside JSON."""

    def to_internal_value(self, data: Any) -> bytes:
        try:
            return base64.b64decode("".join(str(data).split()), validate=True)
        except ValueError:
            raise serializers.ValidationError("This must be the file's bytes in base64.") from None
