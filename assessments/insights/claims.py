"""Turns a model's claims into observations, dropping and counting those that fail a check."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid5

from assessments.insights import model_input, reply_schemas
from assessments.insights.chunks import Shown
from assessments.insights.personal_remarks import is_out_of_bounds
from assessments.insights.quotes import find_quote
from assessments.llm.calls import Result
from assessments.masking import withhold
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Observation
from assessments.models.turn import Turn

DROP_REASONS = {
    "unknown_turn": "cited a turn that was not shown",
    "false_quote": "quoted words that are not in the turn",
    "wrong_actor": "mixed up the candidate and their agent",
    "aimed_at_grader": "rested on text aimed at a grader",
    "out_of_bounds": "went beyond work conduct",
    "no_premise": "did not rest on checked observations",
    "unknown_criterion": "named a criterion that is not in the rubric",
    "not_a_sentence": "had no sentence, or far too long a one",
}

_OF_THE_PERSON = re.compile(r"(?:the )?(?:candidate|user|person|applicant)\b(?!['’]s)", re.I)
_OF_THE_AGENT = re.compile(r"(?:the |their )?(?:agent|model|assistant|ai)\b", re.I)
_STOPPED = re.compile(r"refus|reject|declin|den[iy]|interrupt|stop|cancel|turn\w{0,3} down", re.I)


class Dropped(Exception):
    """Its argument is a key of DROP_REASONS."""


@dataclass
class Checker:
    enrollment: Enrollment
    result: Result[Any]
    dropped: Counter[str]

    def explicit(
        self, claims: Iterable[reply_schemas.Noted], stretch: list[Shown]
    ) -> list[Observation]:
        kept = {}
        for claim in claims:
            try:
                observation = self._explicit(claim, stretch)
                kept[observation.pk] = observation
            except Dropped as reason:
                self.dropped[str(reason)] += 1
        return sorted(kept.values(), key=lambda observation: observation.position)

    def opinions(
        self,
        kind: str,
        claims: Sequence[reply_schemas.Sentence],
        premises: Mapping[int, Observation],
    ) -> list[Observation]:
        kept = []
        for claim in claims:
            try:
                kept.append(self._opinion(kind, claim, premises))
            except Dropped as reason:
                self.dropped[str(reason)] += 1
        return kept

    def _explicit(self, claim: reply_schemas.Noted, stretch: list[Shown]) -> Observation:
        if not 1 <= claim.turn <= len(stretch):
            raise Dropped("unknown_turn")
        shown = stretch[claim.turn - 1]
        quote = find_quote(claim.quote, shown.text)
        if quote is None:
            raise Dropped("false_quote")
        words = " ".join(quote.split())
        if any(words in passage or passage in words for passage in shown.aimed_at_grader):
            raise Dropped("aimed_at_grader")
        return self._observation(
            Observation.Kind.EXPLICIT,
            claim.text,
            [str(shown.turn.pk)],
            actor=_actor(claim.text.strip(), shown.turn),
            quote=quote,
            position=shown.turn.sequence,
        )

    def _opinion(
        self, kind: str, claim: reply_schemas.Sentence, premises: Mapping[int, Observation]
    ) -> Observation:
        if not claim.based_on or not set(claim.based_on) <= set(premises):
            raise Dropped("no_premise")
        criterion = ""
        if isinstance(claim, reply_schemas.Evidence):
            criterion, kind = claim.criterion, f"evidence_{claim.direction}"
            if criterion not in {known["key"] for known in self.enrollment.assessment.rubric}:
                raise Dropped("unknown_criterion")
        grounds = [premises[n] for n in sorted(set(claim.based_on))[: reply_schemas.MAX_PREMISES]]
        return self._observation(
            kind,
            claim.text,
            list(dict.fromkeys(ground.turn_ids[0] for ground in grounds)),
            premise_ids=[str(ground.pk) for ground in grounds],
            criterion=criterion,
        )

    def _observation(self, kind: str, text: str, turn_ids: list[str], **fields: Any) -> Observation:
        if not text.strip() or len(text) > 2 * reply_schemas.SENTENCE_CHARS:
            raise Dropped("not_a_sentence")
        text = " ".join(withhold(text, [self.enrollment]).split())
        if is_out_of_bounds(text):
            raise Dropped("out_of_bounds")
        content = "\n".join([kind, text, fields.get("criterion", ""), *turn_ids])
        return Observation(
            id=uuid5(self.enrollment.pk, content),
            enrollment=self.enrollment,
            kind=kind,
            text=text,
            turn_ids=turn_ids,
            model=self.result.model,
            prompt_version=self.result.prompt_version,
            **fields,
        )


def _actor(sentence: str, turn: Turn) -> str:
    """The turn says who acted. A sentence that names the other is false."""
    if turn.kind in model_input.BY_ANYONE:
        if _OF_THE_AGENT.match(sentence) or _OF_THE_PERSON.match(sentence):
            raise Dropped("wrong_actor")
        return ""
    if turn.kind in model_input.BY_THE_PERSON:
        if _OF_THE_AGENT.match(sentence):
            raise Dropped("wrong_actor")
        return Observation.Actor.PERSON
    if not _OF_THE_PERSON.match(sentence):
        return Observation.Actor.AGENT
    # A refusal is the person's act, though it is recorded on the agent's turn.
    if turn.signal and _STOPPED.search(sentence):
        return Observation.Actor.PERSON
    raise Dropped("wrong_actor")
