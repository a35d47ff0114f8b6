"""The route to which the set-up script sends what Cursor's hooks have reported."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.me import CandidateView
from assessments.api.parsers import StorableJSONParser
from assessments.transcript.hook_events import (
    MAX_EVENTS_AT_ONCE,
    HookEvent,
    HooksNotAllowed,
    record_events,
)


class HookEventsParser(StorableJSONParser):
    # A command may print anything, and one stray byte must not cost its whole batch.
    raw_fields = frozenset(
        {"output", "tool_output", "error_message", "prompt", "text", "command", "content"}
        | {"old_string", "new_string", "old_line", "new_line"}
    )


class HookEventSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(help_text="The same id again changes nothing.")
    tool = serializers.RegexField(r"^cursor\Z", error_messages={"invalid": "Must be “cursor”."})
    at = serializers.DateTimeField(help_text="By the server's clock.")
    payload = serializers.DictField(help_text="What the hook read on its standard input.")


class HookEventsSerializer(serializers.Serializer[Any]):
    events = serializers.ListField(child=HookEventSerializer(), help_text="Oldest first.")

    def to_internal_value(self, data: Any) -> Any:
        # Counted before any is read.
        if isinstance(events := data.get("events"), list) and len(events) > MAX_EVENTS_AT_ONCE:
            raise serializers.ValidationError({"events": f"At most {MAX_EVENTS_AT_ONCE} at once."})
        return super().to_internal_value(data)


class KeptHookEventsSerializer(serializers.Serializer[Any]):
    kept = serializers.IntegerField(help_text="Events from outside the working time are dropped.")


class MyHookEvents(CandidateView):
    parser_classes = (HookEventsParser,)

    @extend_schema(
        summary="Send events that Cursor's hooks reported",
        request=HookEventsSerializer,
        responses={201: KeptHookEventsSerializer},
    )
    def post(self, request: Request) -> Response:
        sent = HookEventsSerializer(data=request.data)
        sent.is_valid(raise_exception=True)
        events = [
            HookEvent(event["id"], event["at"], event["payload"])
            for event in sent.validated_data["events"]
        ]
        try:
            return Response({"kept": record_events(self.enrollment, events)}, 201)
        except HooksNotAllowed as error:
            raise exceptions.PermissionDenied(str(error)) from None
