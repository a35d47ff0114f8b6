"""What the staff API's collections have in common."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.urls import URLPattern, URLResolver
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import GenericViewSet

from assessments.api.fields import checked

Full = TypeVar("Full", bound="type[Resource]")


class Resource(GenericViewSet[Any]):
    """Found by UUID, and changed by PATCH."""

    lookup_field = "id"
    lookup_value_converter = "uuid"
    http_method_names = ["get", "post", "patch", "delete", "head", "options"]

    def checked_input(self) -> dict[str, Any]:
        return checked(self.get_serializer(data=self.request.data))


def summarised(one: str, many: str) -> Callable[[Full], Full]:
    """Titles the five usual operations, which would otherwise share the class's docstring."""
    return extend_schema_view(
        list=extend_schema(summary=f"List {many}."),
        create=extend_schema(summary=f"Add {one}."),
        retrieve=extend_schema(summary=f"Read {one}."),
        partial_update=extend_schema(summary=f"Change {one}."),
        destroy=extend_schema(summary=f"Delete {one}."),
    )


def routes(prefix: str, resource: type[Resource]) -> list[URLPattern | URLResolver]:
    router = SimpleRouter(use_regex_path=False)
    router.register(prefix, resource, basename=f"api-{prefix}")
    return router.urls
