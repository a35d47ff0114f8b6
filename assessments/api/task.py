from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from assessments import access
from assessments.api.downloads import DownloadView
from assessments.api.fields import Base64, Strict, checked
from assessments.authoring import exporting, versions
from assessments.authoring.folder import read_zip
from assessments.authoring.importing import import_task
from assessments.checks import results
from assessments.lib.downloads import download
from assessments.models.assessment import Assessment
from assessments.models.task import TaskVersion


class TaskUploadSerializer(Strict[Any]):
    content = Base64(write_only=True, help_text="A zip of the task's folder.")


class TaskNumberSerializer(serializers.Serializer[Any]):
    version = serializers.IntegerField(required=False, help_text="The default is the latest.")


class TrialTestSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    starter = serializers.CharField(help_text="The outcome on the starter.")
    solution = serializers.CharField(allow_blank=True)


class TrialRequirementSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    total = serializers.IntegerField()
    starter_passed = serializers.IntegerField()
    solution_passed = serializers.IntegerField()
    tests = TrialTestSerializer(many=True)


class TrialSerializer(serializers.Serializer[Any]):
    finished = serializers.BooleanField()
    problem = serializers.CharField(allow_blank=True, help_text="Empty if the checks are sound.")
    requirements = TrialRequirementSerializer(many=True)


class TaskSerializer(serializers.Serializer[Any]):
    version = serializers.IntegerField(allow_null=True, help_text="Null until one is uploaded.")
    created_at = serializers.DateTimeField(allow_null=True)
    trial = TrialSerializer(allow_null=True, help_text="Null for a task without checks.")


def _described(version: TaskVersion | None) -> Any:
    if version is None:
        return {"version": None, "created_at": None, "trial": None}
    trial = results.trial(version) if version.has_checks else None
    about = {"version": version.number, "created_at": version.created_at, "trial": trial}
    return TaskSerializer(about).data


class TaskView(APIView):
    @extend_schema(summary="Read a task's latest version and its trial.", responses=TaskSerializer)
    def get(self, request: Request, slug: str) -> Response:
        version = versions.latest(get_object_or_404(Assessment, slug=slug))
        return Response(_described(version))

    @extend_schema(
        summary="Upload a task folder.",
        description="Creates the assessment, or gives it a new version. 200 if nothing changed.",
        request=TaskUploadSerializer,
        responses={200: TaskSerializer, 201: TaskSerializer},
    )
    def post(self, request: Request, slug: str) -> Response:
        task = read_zip(checked(TaskUploadSerializer(data=request.data))["content"])
        imported = import_task(task, slug, access.actor_of(request))
        return Response(_described(imported.version), status=201 if imported.is_new else 200)


class TaskArchiveView(DownloadView):
    @extend_schema(
        summary="Download a task folder, with its hidden tests and solution.",
        parameters=[TaskNumberSerializer],
        responses={(200, "application/zip"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        assessment = get_object_or_404(Assessment, slug=slug)
        number = checked(TaskNumberSerializer(data=request.query_params)).get("version")
        task = exporting.export_task(assessment, access.actor_of(request), number)
        return download(request, exporting.zipped(task), f"{slug}.zip", "application/zip")
