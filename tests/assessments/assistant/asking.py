import json

from assessments.models.documents import Document
from tests.assessments.portal.visiting import post
from tests.support.cast import api_with


def send(candidate, message, **more):
    body = {"message": message, **more}
    return api_with(candidate.key).post("/api/v1/me/assistant/", body, format="json")


def ask(candidate, message, **more):
    reply = send(candidate, message, **more)
    assert reply.status_code == 200, reply.content
    return reply.json()


def streamed(candidate, message):
    reply = post(candidate, {"message": message}, "help/reply/")
    return [json.loads(line) for line in reply.streaming_content]


def add_document(assessment, title, text, audience="candidates", **fields):
    return Document.objects.create(
        assessment=assessment, title=title, text=text, audience=audience, **fields
    )
