"""What an observation or an excerpt rests on: turns, and events from the candidate's machine."""

from typing import Any

from rest_framework import serializers

from assessments.insights import code_events


class CitedEventSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField(help_text="`outside_change`, `commit` or `own_test_run`.")
    id = serializers.UUIDField(help_text="Of the snapshot, or of the test run.")


class CitedTurns(serializers.ListField):
    child = serializers.UUIDField()

    def to_representation(self, data: Any) -> list[Any]:
        return super().to_representation(code_events.turn_ids(data))


class CitedEvents(serializers.ListField):
    child = CitedEventSerializer()

    def to_representation(self, data: Any) -> list[Any]:
        return [{"kind": kind, "id": str(id_)} for kind, id_ in code_events.event_ids(data)]
