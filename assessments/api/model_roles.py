"""Which model does each of Hermes's own jobs."""

from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView, ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access
from assessments.api.fields import Strict
from assessments.llm import roles
from assessments.models.llm import ModelRole, Role
from proxy.models import Upstream


class ModelRoleSerializer(Strict[Any]):
    role = serializers.ChoiceField(Role.choices, read_only=True)
    upstream = serializers.SlugRelatedField(slug_field="name", queryset=Upstream.objects.all())
    model = serializers.CharField(max_length=200)
    context_tokens = serializers.IntegerField(
        required=False,
        min_value=ModelRole.MIN_CONTEXT_TOKENS,
        max_value=ModelRole.MAX_CONTEXT_TOKENS,
        help_text=f"The model's context window. At first {ModelRole.DEFAULT_CONTEXT_TOKENS}.",
    )


@extend_schema(summary="The roles that have a model")
class ModelRolesView(ListAPIView[ModelRole]):
    serializer_class = ModelRoleSerializer
    queryset = ModelRole.objects.select_related("upstream").order_by("role")


@extend_schema(parameters=[OpenApiParameter("role", str, "path", enum=Role.values)])
class ModelRoleView(GenericAPIView[ModelRole]):
    serializer_class = ModelRoleSerializer

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if kwargs["role"] not in Role.values:
            raise Http404(f"The roles are: {', '.join(Role.values)}.")

    @extend_schema(summary="A role's model")
    def get(self, request: Request, role: str) -> Response:
        return Response(ModelRoleSerializer(get_object_or_404(ModelRole, role=role)).data)

    @extend_schema(summary="Assign a model to a role")
    def put(self, request: Request, role: str) -> Response:
        form = ModelRoleSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        assigned = roles.assign(role, actor=access.actor_of(request), **form.validated_data)
        return Response(ModelRoleSerializer(assigned).data)

    @extend_schema(summary="Switch a role off")
    def delete(self, request: Request, role: str) -> Response:
        roles.unassign(role, access.actor_of(request))
        return Response(status=204)
