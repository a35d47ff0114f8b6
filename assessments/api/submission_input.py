"""POST me/submission/, and how any route takes a diff."""

from collections.abc import Mapping
from typing import IO, Any

from django.db import InterfaceError, OperationalError
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.auth import bearer_token
from assessments.api.fields import Strict
from assessments.api.me import CandidateView
from assessments.api.parsers import StorableJSONParser
from assessments.diffs.parser import MAX_BYTES, as_bytes, parse_diff
from assessments.submission.reflection import HEADINGS
from assessments.submission.submit import TryAgain, arrival_time, submit, try_again
from proxy import accounts
from proxy.encryption import hash_token


class DiffJSONParser(StorableJSONParser):
    # A diff holds its files' bytes, whatever their encoding.
    raw_fields = frozenset({"diff"})


class BareDiffParser(BaseParser):
    """The request's body is the diff, as `curl --data-binary` sends a file."""

    media_type = "text/x-diff"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> dict[str, bytes]:
        return {"diff": stream.read(MAX_BYTES + 1)}


@extend_schema_field({"type": "string", "description": "In git's format."})
class DiffField(serializers.Field[bytes, Any, str, Any]):
    def to_internal_value(self, data: Any) -> bytes:
        if not isinstance(data, str | bytes):
            raise serializers.ValidationError("A diff is text, as `git diff` writes it.")
        return as_bytes(data)


@extend_schema_field(
    {
        "oneOf": [
            {"type": "string"},
            {
                "type": "object",
                "additionalProperties": {"type": "string"},
                "description": "By the keys of `reflection_questions` in `me/`, or by these.",
                "properties": {
                    key: {"type": "string", "description": heading}
                    for key, heading in HEADINGS.items()
                },
            },
        ]
    }
)
class ReflectionField(serializers.JSONField):
    pass


class NewSubmissionSerializer(Strict[Any]):
    diff = DiffField()
    reflection = ReflectionField(
        required=False, allow_null=True, help_text="Without one, the last version's is kept."
    )


class ReceivedFileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    added = serializers.IntegerField(allow_null=True, help_text="Null for a binary file.")
    removed = serializers.IntegerField(allow_null=True)


class ReceiptSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    version = serializers.IntegerField()
    submitted_at = serializers.DateTimeField()
    late = serializers.BooleanField()
    files = ReceivedFileSerializer(many=True)


class MySubmission(CandidateView):
    parser_classes = (DiffJSONParser, BareDiffParser)

    @extend_schema(
        summary="Submit a solution",
        description="Ends access to the models. Late work is kept, and marked late.",
        request={"application/json": NewSubmissionSerializer, "text/x-diff": {"type": "string"}},
        responses={201: ReceiptSerializer},
    )
    def post(self, request: Request) -> Response:
        asked = NewSubmissionSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        submission = submit(self.enrollment, **asked.validated_data, arrived_at=self.arrived_at)
        receipt = {
            "id": submission.pk,
            "version": submission.version,
            "submitted_at": submission.submitted_at,
            "late": submission.late,
            "files": parse_diff(bytes(submission.diff)),
        }
        return Response(ReceiptSerializer(receipt).data, status=201)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        self.arrived_at = arrival_time(request)
        try:
            super().initial(request, *args, **kwargs)
        except (OperationalError, InterfaceError) as outage:
            # Even the key cannot be looked up, but the gateway knows whose it is.
            if not (holder := accounts.holder_of(hash_token(bearer_token(request)))):
                raise
            asked = NewSubmissionSerializer(data=request.data)
            asked.is_valid(raise_exception=True)
            raise try_again(holder, asked.validated_data["diff"], self.arrived_at, outage) from None

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, TryAgain):
            return Response({"detail": str(exc)}, status=503, headers={"Retry-After": "30"})
        return super().handle_exception(exc)
