"""Downloads that are made as they are sent."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header


def download(
    request: HttpRequest, chunks: Iterator[bytes], file_name: str, content_type: str
) -> StreamingHttpResponse:
    # Under ASGI, Django would read a plain iterator to its end before sending any of it.
    return StreamingHttpResponse(
        _asynchronously(chunks) if hasattr(request, "scope") else chunks,
        content_type=content_type,
        headers={
            "Content-Disposition": content_disposition_header(True, file_name),
            "Cache-Control": "no-store",
        },
    )


async def _asynchronously(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    take = sync_to_async(lambda: next(chunks, None))
    while (chunk := await take()) is not None:
        yield chunk
