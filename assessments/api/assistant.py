"""The help assistant, for a candidate's key."""

from typing import Any

from django.conf import settings
from django.http import Http404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.fields import checked
from assessments.api.me import CandidateView
from assessments.assistant import conversation, library
from assessments.llm.transport import finish
from assessments.models.assistant import Fallback, Guard
from assessments.portal.help_documents import documents_for


class AssistantQuestionSerializer(serializers.Serializer[Any]):
    """Other fields are ignored: the prompt, model, tools and history are the server's."""

    message = serializers.CharField(max_length=conversation.MAX_MESSAGE_CHARS)


class AssistantSourceSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField(help_text="As the reply cites it.")
    title = serializers.CharField()
    url = serializers.URLField(help_text="The document, which the same key opens.")


class AssistantReplySerializer(serializers.Serializer[Any]):
    reply = serializers.CharField(help_text="Markdown.")
    guard = serializers.ChoiceField(Guard.choices, allow_null=True, help_text="Why it refused.")
    fallback = serializers.ChoiceField(
        Fallback.choices, allow_null=True, help_text="Why it searched, and no model answered."
    )
    sources = AssistantSourceSerializer(many=True)


class HelpDocumentSerializer(serializers.Serializer[Any]):
    title = serializers.CharField()
    category = serializers.CharField()
    text = serializers.CharField(help_text="Markdown.")


class MyAssistant(CandidateView):
    @extend_schema(
        summary="Ask the help assistant",
        request=AssistantQuestionSerializer,
        responses=AssistantReplySerializer,
    )
    def post(self, request: Request) -> Response:
        message = checked(AssistantQuestionSerializer(data=request.data))["message"]
        try:
            drafts = conversation.ask(self.enrollment, message, documents_for(self.enrollment))
        except conversation.TooManyMessages as refusal:
            raise exceptions.Throttled(refusal.seconds) from None
        answer = finish(drafts)
        sources = [
            {"number": source["number"], "title": source["label"], "url": _url(source["document"])}
            for source in answer.sources
        ]
        reply = {
            "reply": answer.reply,
            "guard": answer.guard or None,
            "fallback": answer.fallback or None,
            "sources": sources,
        }
        return Response(AssistantReplySerializer(reply).data)


class MyHelpDocument(CandidateView):
    @extend_schema(summary="A document that the assistant cited", responses=HelpDocumentSerializer)
    def get(self, request: Request, document_name: str) -> Response:
        found = library.find(documents_for(self.enrollment), document_name)
        if found is None:
            raise Http404("There is no such document.")
        return Response(HelpDocumentSerializer(found).data)


def _url(name: str) -> str:
    # Not the page's address, whose link can do more than a key can.
    return f"{settings.PUBLIC_URL}{reverse('api-me-help-document', args=[name])}"
