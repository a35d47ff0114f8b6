"""Importing candidates, and acting on one or many."""

from collections.abc import Callable
from typing import Any

from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from assessments import access
from assessments.api import fields
from assessments.candidate_import import candidate_list
from assessments.candidate_import.planning import plan_import
from assessments.enrollment import bulk
from assessments.enrollment.enrol import enrol_many
from assessments.lib.errors import Refused
from assessments.models.assessment import MAX_AMOUNT, MAX_MINUTES, Assessment


class SelectionSerializer(fields.Strict[Any]):
    ids = serializers.ListField(
        child=serializers.UUIDField(), allow_empty=False, max_length=bulk.MAX_AT_ONCE
    )


class ExtensionSerializer(SelectionSerializer):
    minutes = serializers.IntegerField(min_value=1, max_value=MAX_MINUTES)


class TopUpSerializer(SelectionSerializer):
    usd = fields.Dollars(source="micros", required=False)
    tokens = serializers.IntegerField(min_value=0, max_value=MAX_AMOUNT, required=False)


class AssignmentSerializer(SelectionSerializer):
    reviewers = fields.staff_by_email(help_text="Staff members' addresses.")
    replace = serializers.BooleanField(default=False, help_text="Remove those assigned before.")


class SkippedSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    reason = serializers.CharField()


class BulkOutcomeSerializer(serializers.Serializer[Any]):
    done = serializers.ListField(child=serializers.UUIDField())
    skipped = SkippedSerializer(many=True)


def route(
    name: str,
    about: str,
    run: Callable[..., bulk.Outcome],
    shape: type[SelectionSerializer] = SelectionSerializer,
) -> URLPattern:
    class Action(APIView):
        @extend_schema(description=about, request=shape, responses=BulkOutcomeSerializer)
        def post(self, request: Request) -> Response:
            given = fields.checked(shape(data=request.data))
            ids = dict.fromkeys(given.pop("ids"))
            selection = access.visible_enrollments(access.staff_user(request)).filter(pk__in=ids)
            outcome = run(selection, access.actor_of(request), **given)
            done = set(outcome.done)
            skipped = [
                {"id": id_, "reason": outcome.skipped.get(id_, "There is no such candidate.")}
                for id_ in ids
                if id_ not in done
            ]
            return Response({"done": outcome.done, "skipped": skipped})

    return path(f"enrollments/{name}/", Action.as_view())


class ImportSerializer(fields.Strict[Any]):
    assessment = serializers.SlugRelatedField(slug_field="slug", queryset=Assessment.objects.all())
    text = serializers.CharField(required=False, trim_whitespace=False, help_text="CSV or a list.")
    file = fields.Base64(required=False, help_text="CSV or XLSX, in place of `text`.")
    sheet = serializers.CharField(default="", allow_blank=True)
    encoding = serializers.CharField(default="", allow_blank=True)
    dry_run = serializers.BooleanField(default=False)
    send_invitations = serializers.BooleanField(default=True)


class ImportedPersonSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(allow_null=True, default=None, help_text="Null in a dry run.")
    name = serializers.CharField()
    email = serializers.EmailField()


class ImportResultSerializer(serializers.Serializer[Any]):
    added = ImportedPersonSerializer(many=True)
    already_enrolled = serializers.IntegerField()
    notes = serializers.ListField(child=serializers.CharField())


class Import(APIView):
    @extend_schema(request=ImportSerializer, responses=ImportResultSerializer)
    def post(self, request: Request) -> Response:
        """Enrol everyone in a list, or nobody. A refusal names the row, the cell and the cause."""
        given = fields.checked(ImportSerializer(data=request.data))
        if ("text" in given) == ("file" in given):
            raise Refused("Give `text` or `file`, one or the other.")
        if "text" in given:
            found = candidate_list.read_text(given["text"])
        else:
            options = {name: given[name] for name in ("encoding", "sheet")}
            found = candidate_list.read_file(given["file"], **options)
        plan = plan_import(given["assessment"], found.people)
        added: list[Any] = plan.new
        if not given["dry_run"]:
            actor, invite = access.actor_of(request), given["send_invitations"]
            added = enrol_many(given["assessment"], plan.pairs, actor=actor, invite=invite)
        already = len(found.people) - len(added)
        result = {"added": added, "already_enrolled": already, "notes": found.notes + plan.notes}
        return Response(ImportResultSerializer(result).data)
