"""The replies that models are asked for.

Bounds and choices are stated to the provider, which keeps small models from rambling. They are
not enforced on parsing: one bad claim is dropped and counted, and costs the others nothing.
"""

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, create_model

SENTENCE_CHARS = 300
QUOTE_CHARS = 200
ANSWER_CHARS = 2000
MAX_QUERIES = 4
MAX_PREMISES = 6
# A reply must fit its allowance even when every field runs to its limit.
_TOKENS_PER_ITEM = 200


def _as_number(value: Any) -> int:
    """Zero names nothing, so a claim with a made-up reference fails its own check."""
    text = str(value).strip(" #[]")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0


def _text(limit: int) -> Any:
    return Field(json_schema_extra={"maxLength": limit})


def _list(limit: int) -> Any:
    return Field(json_schema_extra={"maxItems": limit})


def _one_of(numbers: Collection[int]) -> Any:
    choices: Any = {"enum": sorted(numbers)}
    return Annotated[int, Field(json_schema_extra=choices), BeforeValidator(_as_number)]


def _list_of(item: type[BaseModel], **fields: Any) -> Any:
    narrowed: Any = create_model(item.__name__, __base__=item, **fields)
    return list[narrowed]


class Noted(BaseModel):
    turn: int
    quote: str = _text(QUOTE_CHARS)
    text: str = _text(SENTENCE_CHARS)


class Observed(BaseModel):
    observations: list[Noted]


class Sentence(BaseModel):
    based_on: list[int]
    text: str = _text(SENTENCE_CHARS)


class Evidence(Sentence):
    criterion: str
    direction: Literal["for", "against"]


class Reflected(BaseModel):
    narrative: list[Sentence]
    deductions: list[Sentence]
    evidence: list[Evidence]


class Searches(BaseModel):
    queries: list[Annotated[str, _text(100)]] = _list(MAX_QUERIES)


class Citation(BaseModel):
    source: int
    quote: str = _text(QUOTE_CHARS)


class Answered(BaseModel):
    answer: str
    citations: list[Citation]


def most_items(output_tokens: int) -> int:
    return min(output_tokens // _TOKENS_PER_ITEM, 24)


def observed(turn_numbers: Collection[int], most: int) -> type[Observed]:
    items = _list_of(Noted, turn=(_one_of(turn_numbers), ...))
    return create_model("Observed", __base__=Observed, observations=(items, _list(most)))


def reflected(numbers: Collection[int], criteria: list[Any], most: int) -> type[Reflected]:
    number = _one_of(numbers)
    premises = (list[number], _list(MAX_PREMISES))  # type: ignore[valid-type]
    sentences = _list_of(Sentence, based_on=premises)
    criterion = (str, Field(json_schema_extra={"enum": criteria} if criteria else None))
    evidence = _list_of(Evidence, based_on=premises, criterion=criterion)
    return create_model(
        "Reflected",
        __base__=Reflected,
        narrative=(sentences, _list(most // 2)),
        deductions=(sentences, _list(max(most // 6, 1))),
        evidence=(evidence, _list(most // 3)),
    )


def answered(source_numbers: Collection[int], most: int) -> type[Answered]:
    citations = _list_of(Citation, source=(_one_of(source_numbers), ...))
    return create_model(
        "Answered",
        __base__=Answered,
        answer=(str, _text(min(ANSWER_CHARS, most * 100))),
        citations=(citations, _list(most // 2)),
    )
