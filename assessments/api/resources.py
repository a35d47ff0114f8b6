"""What the staff API's collections have in common."""

from typing import Any

from django.urls import URLPattern, URLResolver
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import GenericViewSet

from assessments.api.fields import checked


class Resource(GenericViewSet[Any]):
    """Found by UUID, and changed by PATCH."""

    lookup_field = "id"
    lookup_value_converter = "uuid"
    http_method_names = ["get", "post", "patch", "delete", "head", "options"]

    def checked_input(self) -> dict[str, Any]:
        return checked(self.get_serializer(data=self.request.data))


def routes(prefix: str, resource: type[Resource]) -> list[URLPattern | URLResolver]:
    router = SimpleRouter(use_regex_path=False)
    router.register(prefix, resource, basename=f"api-{prefix}")
    return router.urls
