"""The help assistant on the candidate's pages, and the documents that its answers link to."""

import html
import json
import re
from collections.abc import AsyncIterator, Generator
from contextlib import closing
from operator import attrgetter
from typing import Any

from asgiref.sync import sync_to_async
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.http.response import StreamingHttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.html import strip_tags
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from assessments.assistant import configuration, conversation, library
from assessments.assistant.answering import Answer
from assessments.lib.errors import Refused
from assessments.lib.markup import render_markdown
from assessments.llm.transport import finish
from assessments.models.organisation import Organisation
from assessments.portal.auth import Visit, by_link
from assessments.portal.help_documents import documents_for

_HEADING = re.compile(r"<(h[1-6])>(.*?)</\1>")


@by_link
@require_http_methods(["GET", "HEAD", "POST"])
def help_page(request: HttpRequest, visit: Visit) -> HttpResponse:
    """The whole assistant, for a browser without scripts too."""
    documents = documents_for(visit.enrollment)
    context, status = _chat_context(visit), 200
    context["documents"] = sorted(documents, key=attrgetter("category"))
    if request.method == "POST":
        message = _message(request)
        try:
            answer = finish(conversation.ask(visit.enrollment, message, documents))
            context |= {"asked": message, "answer": answer}
        except Refused as refusal:
            context |= {"unsent": message, "refusal": str(refusal)}
            status = _status_of(refusal)
    return visit.render(request, "assistant/help.html", context, status)


@by_link
@require_safe
def panel(request: HttpRequest, visit: Visit) -> HttpResponse:
    return render(request, "assistant/_chat.html", _chat_context(visit))


@by_link
@require_POST
def reply(request: HttpRequest, visit: Visit) -> HttpResponseBase:
    """Lines of JSON: any number of `draft`s, then the `answer`. Each is safe HTML."""
    try:
        drafts = conversation.ask(
            visit.enrollment, _message(request), documents_for(visit.enrollment)
        )
    except Refused as refusal:
        return JsonResponse({"detail": str(refusal)}, status=_status_of(refusal))
    lines = _lines(drafts, visit.token)
    return StreamingHttpResponse(
        _until_disconnected(lines) if hasattr(request, "scope") else lines,
        content_type="application/x-ndjson",
        headers={"X-Accel-Buffering": "no"},
    )


@by_link
@require_safe
def document(request: HttpRequest, visit: Visit, document_name: str) -> HttpResponse:
    found = library.find(documents_for(visit.enrollment), document_name)
    if found is None:
        raise Http404
    context = {"document": found, "body": _with_anchors(render_markdown(found.text))}
    return visit.render(request, "assistant/document.html", context)


def _message(request: HttpRequest) -> str:
    return request.POST.get("message", "").replace("\r\n", "\n")


def _status_of(refusal: Refused) -> int:
    return 429 if isinstance(refusal, conversation.TooManyMessages) else 400


def _chat_context(visit: Visit) -> dict[str, Any]:
    enrollment = visit.enrollment
    target = configuration.target_for(configuration.settings_of(enrollment.assessment))
    return {
        "token": visit.token,
        "organisation": Organisation.load(),
        "history": conversation.recent_messages(enrollment),
        "why_no_model": conversation.why_no_model(enrollment, target),
        "provider": target.upstream.name if target else "",
        "max_chars": conversation.MAX_MESSAGE_CHARS,
    }


def _lines(drafts: Generator[str, None, Answer], token: str) -> Generator[bytes, None, None]:
    with closing(drafts):
        try:
            while True:
                yield _line("draft", render_markdown(next(drafts)))
        except StopIteration as end:
            context = {"answer": end.value, "token": token}
    yield _line("answer", render_to_string("assistant/_answer.html", context))


def _line(kind: str, markup: str) -> bytes:
    return json.dumps({kind: markup}).encode() + b"\n"


async def _until_disconnected(lines: Generator[bytes, None, None]) -> AsyncIterator[bytes]:
    take = sync_to_async(lambda: next(lines, None))
    try:
        while (line := await take()) is not None:
            yield line
    finally:
        # Closing hangs up on the provider and writes down the cost, so it needs the sync thread.
        await sync_to_async(lines.close)()


def _with_anchors(markup: SafeString) -> SafeString:
    def anchored(heading: re.Match[str]) -> str:
        anchor = library.anchor_of(html.unescape(strip_tags(heading[2])))
        return f'<{heading[1]} id="{anchor}">{heading[2]}</{heading[1]}>'

    return mark_safe(_HEADING.sub(anchored, markup))
