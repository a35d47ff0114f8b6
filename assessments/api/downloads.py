from typing import Any

from rest_framework.request import Request
from rest_framework.views import APIView


class DownloadView(APIView):
    """Answers with a file, so a client that asks for the file's type and not JSON is served."""

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)
