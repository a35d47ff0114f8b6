"""The demo provider's answers to Hermes's own model calls, by simple rules from their input."""

import uuid
from collections.abc import Callable

from assessments.demo import insight_rules, judge_rules
from assessments.demo.tags import Tag, named, read_tags
from proxy.protocols.messages import Part, Request
from proxy.protocols.values import Json, as_dict, dicts, dump

MODEL = "demo-rules"

_SEARCH_TOOL = "retrieve_docs"
_QUOTED_CHARS = 600

# By a field that only that job's reply has, since an admin may reword any prompt.
_STRUCTURED: dict[str, Callable[[list[Tag]], Json]] = {
    "observations": insight_rules.observe,
    "narrative": insight_rules.reflect,
    "queries": insight_rules.plan_searches,
    "citations": insight_rules.answer_question,
    "winner": judge_rules.compare,
}


def answer(request: Request, document: Json) -> list[Part]:
    """Empty if the call is none of Hermes's."""
    if request.messages and _SEARCH_TOOL in request.tool_names:
        return [_assist(request, document)]
    said = [part.text for m in request.messages if m.role == "user" for part in m.parts]
    tags = read_tags("\n".join(said))
    schema = as_dict(as_dict(document.get("response_format")).get("json_schema")).get("schema")
    for field in as_dict(as_dict(schema).get("properties")):
        if field in _STRUCTURED:
            return [Part("text", dump(_STRUCTURED[field](tags)).decode())]
    return [Part("text", judge_rules.explain(tags))] if named(tags, "result") else []


def _assist(request: Request, document: Json) -> Part:
    """Search the documents for the candidate's words, then repeat what was found."""
    last = request.messages[-1]
    text = "\n".join(part.text for part in last.parts)
    texts = [tag.text for tag in read_tags(text)] or [text]
    if last.role == "tool":
        found = texts[0][:_QUOTED_CHARS]
        return Part("text", f"The demo provider has no model. The documents say:\n\n{found}")
    offered = (as_dict(tool.get("function")) for tool in dicts(document.get("tools")))
    tool = next((each for each in offered if each.get("name") == _SEARCH_TOOL), {})
    names = list(as_dict(as_dict(tool.get("parameters")).get("properties")))
    arguments = dict.fromkeys(names[:1], texts[-1][:200])
    return Part("tool_call", call_id=uuid.uuid4().hex, name=_SEARCH_TOOL, arguments=arguments)
