"""The routes through which a runner takes jobs. Its token opens nothing else."""

from typing import TypeVar
from uuid import UUID

import pydantic
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, permissions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from assessments.api.auth import BearerAuthentication, bearer_token
from assessments.api.downloads import DownloadView
from assessments.api.parsers import StorableJSONParser
from assessments.authoring import versions
from assessments.checks import jobs, runners
from assessments.checks.projects import project_of
from assessments.checks.tar import as_tar
from assessments.lib.errors import Refused
from assessments.lib.job_protocol import Claim, Job, Result
from assessments.lib.trees import Tree
from assessments.models.checks import Runner
from proxy.protocols.values import storable

Message = TypeVar("Message", bound=pydantic.BaseModel)

_LEASE = [OpenApiParameter("lease", UUID, required=True, description="From the claim.")]
_TAR = {(200, "application/gzip"): OpenApiTypes.BINARY}
_PRINTED = frozenset({"output", "detail"})
# Pydantic writes null as OpenAPI 3.1 does, and this schema is 3.0.
_RESULT = Result.model_json_schema()
_RESULT["properties"]["exit_code"] = {"type": "integer", "nullable": True}


class RunnerTokenAuthentication(BearerAuthentication):
    scheme_name = "runnerToken"

    def authenticate(self, request: Request) -> tuple[None, Runner]:
        if runner := runners.runner_for_token(bearer_token(request)):
            return None, runner
        raise exceptions.AuthenticationFailed(
            "This is not a runner's token, or it was revoked. `hermes runner_token NAME` makes one."
        )


class ResultParser(StorableJSONParser):
    """Code under test may print anything, and its result must not be refused for that."""

    raw_fields = _PRINTED


class RunnerView(APIView):
    authentication_classes = [RunnerTokenAuthentication]
    permission_classes: list[type[permissions.BasePermission]] = []

    @property
    def runner(self) -> Runner:
        assert isinstance(self.request.auth, Runner)
        return self.request.auth

    @property
    def lease(self) -> UUID:
        try:
            return UUID(self.request.query_params.get("lease", ""))
        except ValueError:
            raise Refused("Add ?lease= with the lease that the claim gave.") from None

    def read(self, message: type[Message]) -> Message:
        data = {
            name: storable(value) if name in _PRINTED and isinstance(value, str) else value
            for name, value in self.request.data.items()
        }
        try:
            return message.model_validate(data)
        except pydantic.ValidationError as error:
            faults = {str(fault["loc"][0]): [fault["msg"]] for fault in error.errors()}
            raise exceptions.ValidationError(faults) from None


class ClaimView(RunnerView):
    @extend_schema(summary="Take the next job", request=Claim, responses={200: Job, 204: None})
    def post(self, request: Request) -> Response:
        asked = self.read(Claim)
        runners.note_seen(self.runner, asked)
        job = jobs.claim(self.runner, asked)
        return Response(job.model_dump()) if job else Response(status=204)


class ProjectView(RunnerView, DownloadView):
    @extend_schema(
        summary="A job's project, with the hidden tests laid over it, as a tar.gz",
        parameters=_LEASE,
        responses=_TAR,
    )
    def get(self, request: Request, id: UUID) -> HttpResponse:
        return _tar(project_of(jobs.leased(self.runner, id, self.lease)))


class StarterView(RunnerView, DownloadView):
    @extend_schema(
        summary="The starter of a job's task, for its set-up, as a tar.gz",
        parameters=_LEASE,
        responses=_TAR,
    )
    def get(self, request: Request, id: UUID) -> HttpResponse:
        return _tar(versions.starter_files(jobs.leased(self.runner, id, self.lease).task_version))


class RenewView(RunnerView):
    @extend_schema(summary="Keep a job", parameters=_LEASE, request=None, responses={204: None})
    def post(self, request: Request, id: UUID) -> Response:
        runners.note_seen(self.runner)
        jobs.renew(self.runner, id, self.lease)
        return Response(status=204)


class ResultView(RunnerView):
    parser_classes = [ResultParser]

    @extend_schema(
        summary="Record a job's result",
        parameters=_LEASE,
        request={"application/json": _RESULT},
        responses={204: None},
    )
    def post(self, request: Request, id: UUID) -> Response:
        jobs.record(self.runner, id, self.lease, self.read(Result))
        return Response(status=204)


def _tar(tree: Tree) -> HttpResponse:
    headers = {"Cache-Control": "no-store"}
    return HttpResponse(as_tar(tree), content_type="application/gzip", headers=headers)
