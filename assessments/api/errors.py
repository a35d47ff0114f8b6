from typing import Any

from django.core.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from assessments.lib.errors import Refused


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    """Turn a feature's refusal into a reply, so that views need not catch it."""
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, status=error.http_status)
    if isinstance(error, ValidationError):
        by_field = hasattr(error, "error_dict")
        body = error.message_dict if by_field else {"detail": " ".join(error.messages)}
        return Response(body, status=400)
    return exception_handler(error, context)
