"""The demo provider's answers to Hermes's own model calls, by simple rules from their input."""

from collections.abc import Callable

from assessments.demo import assistant_rules, insight_rules, judge_rules
from assessments.demo.tags import Tag, named, read_tags
from proxy.protocols.messages import Part, Request
from proxy.protocols.values import Json, as_dict, dump

MODEL = "demo-rules"

_SEARCH_TOOL = "retrieve_docs"

# By a field that only that job's reply has, since an admin may reword any prompt.
_STRUCTURED: dict[str, Callable[[list[Tag]], Json]] = {
    "observations": insight_rules.observe,
    "narrative": insight_rules.reflect,
    "queries": insight_rules.plan_searches,
    "citations": insight_rules.answer_question,
    "questions": insight_rules.suggest_questions,
    "winner": judge_rules.compare,
}


def answer(request: Request, document: Json) -> list[Part]:
    """Empty if the call is none of Hermes's."""
    said = [part.text for m in request.messages if m.role == "user" for part in m.parts]
    if said and _SEARCH_TOOL in request.tool_names:
        return [Part("text", assistant_rules.reply(read_tags(said[-1])))]
    tags = read_tags("\n".join(said))
    schema = as_dict(as_dict(document.get("response_format")).get("json_schema")).get("schema")
    for field in as_dict(as_dict(schema).get("properties")):
        if field in _STRUCTURED:
            return [Part("text", dump(_STRUCTURED[field](tags)).decode())]
    return [Part("text", judge_rules.explain(tags))] if named(tags, "result") else []
