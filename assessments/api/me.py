"""The candidate's own API, which their key opens."""

from typing import Any, cast

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from assessments.api.auth import BearerAuthentication, bearer_token
from assessments.api.downloads import DownloadView
from assessments.checks.candidate import told_beforehand
from assessments.enrollment.accounts import closed_reason
from assessments.enrollment.keys import enrollment_for_key
from assessments.enrollment.standing import standing_of
from assessments.enrollment.terms import records_cursor_hooks, records_workspace
from assessments.models.enrollment import Enrollment, State
from assessments.portal.setup.offer import access_for
from assessments.portal.setup.plans import tool_plans
from assessments.submission.reflection import questions_of
from assessments.submission.starter import starter_download, starter_for

RECORDED = (
    "Everything that your tool sends or receives with this key is recorded for the hiring team: "
    "your prompts, the replies, the files it reads, command output, your login name and paths. "
)
SNAPSHOTS = (
    "While this script runs, so are snapshots of the project's files that git does not ignore, "
    "your commit messages, and the tests that you run through it. "
)
CURSOR_HOOKS = (
    "If you set up Cursor, its hooks report your prompts, its replies, edits and commands, and the "
    "files it reads in this project, even on your own Cursor account. "
)
UNRECORDED = (
    "You are taking this assessment unrecorded: reviewers see only what you submit, and what you "
    "ask the product owner. Questions to the help assistant are kept and may go to a model, but "
    "reviewers do not see them."
)


def _recording(enrollment: Enrollment) -> str:
    if not enrollment.recorded:
        return UNRECORDED
    more = SNAPSHOTS if records_workspace(enrollment) else ""
    more += CURSOR_HOOKS if records_cursor_hooks(enrollment) else ""
    rest = "Nothing else" if more else "Nothing"
    return f"{RECORDED}{more}{rest} that you do without the key is recorded."


class CandidateKeyAuthentication(BearerAuthentication):
    scheme_name = "candidateKey"

    def authenticate(self, request: Request) -> tuple[None, Enrollment]:
        if enrollment := enrollment_for_key(bearer_token(request)):
            return None, enrollment
        raise exceptions.AuthenticationFailed(
            "Send your Hermes key as a Bearer token. If you did, it is mistyped, was replaced or "
            "stopped, or ended when its data was erased. Open your assessment page to see where "
            "you stand."
        )


class CandidateView(APIView):
    """Authentication refuses everyone but a key's holder, so no permission is left to check."""

    authentication_classes = (CandidateKeyAuthentication,)
    permission_classes = ()

    @property
    def enrollment(self) -> Enrollment:
        return cast(Enrollment, self.request.auth)


class MeSerializer(serializers.Serializer[dict[str, Any]]):
    state = serializers.ChoiceField(State.choices)
    title = serializers.CharField()
    recorded = serializers.BooleanField()
    record_workspace = serializers.BooleanField(help_text="Whether snapshots are taken.")
    recording = serializers.CharField(help_text="What is recorded, in plain words.")
    closed_reason = serializers.CharField(help_text="Why the key cannot call models, if it cannot.")
    deadline = serializers.DateTimeField(allow_null=True)
    seconds_left = serializers.IntegerField(allow_null=True)
    budget_left_usd = serializers.FloatField(allow_null=True, help_text="Null for no limit.")
    budget_left_tokens = serializers.IntegerField(allow_null=True, help_text="Null for no limit.")
    base_urls = serializers.DictField(
        child=serializers.CharField(), help_text="By kind of provider, as its SDK takes it."
    )
    models = serializers.ListField(child=serializers.CharField(), help_text="Names or globs.")
    model_aliases = serializers.DictField(child=serializers.CharField())
    tools = serializers.DictField(help_text="Each tool's set-up, as the script applies it.")
    starter = serializers.DictField(
        allow_null=True,
        help_text="From Start: `archive` (a file name) with `root`, or `repository` with `commit`.",
    )
    checks = serializers.DictField(
        allow_null=True, help_text="What code can count on when it is run. Null without checks."
    )
    reflection_questions = serializers.DictField(child=serializers.CharField())


class Me(CandidateView):
    @extend_schema(
        summary="The candidate's state, limits and tool set-up",
        parameters=[OpenApiParameter("model", description="The model to set the tools up with.")],
        responses=MeSerializer,
    )
    def get(self, request: Request) -> Response:
        enrollment = self.enrollment
        standing = standing_of(enrollment)
        access = access_for(enrollment, request.query_params.get("model", ""))
        me = {
            "state": enrollment.state,
            "title": enrollment.assessment.title,
            "recorded": enrollment.recorded,
            "record_workspace": records_workspace(enrollment),
            "recording": _recording(enrollment),
            "closed_reason": closed_reason(enrollment),
            "deadline": standing.deadline,
            "seconds_left": standing.seconds_left,
            "budget_left_usd": standing.micros.left / 1e6 if standing.micros else None,
            "budget_left_tokens": standing.tokens.left if standing.tokens else None,
            "base_urls": {kind: access.base_url(kind) for kind in sorted(access.kinds)},
            "models": access.patterns,
            "model_aliases": access.aliases,
            "tools": tool_plans(access),
            "starter": starter_for(enrollment),
            "checks": told_beforehand(enrollment),
            "reflection_questions": questions_of(enrollment.assessment),
        }
        return Response(MeSerializer(me).data)


class MyStarter(CandidateView, DownloadView):
    @extend_schema(
        summary="The starter archive, from Start",
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request) -> FileResponse:
        return starter_download(self.enrollment)
