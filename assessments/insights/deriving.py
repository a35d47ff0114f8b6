"""One pass over a session: explicit observations first, then the opinions that rest on them.

Every pass starts from the first turn. The call log answers for stretches that have not changed,
so only what is new is paid for.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from assessments.authoring.versions import brief_for
from assessments.insights import consent_and_budget, model_input, prompts, reply_schemas
from assessments.insights.chunks import Shown
from assessments.insights.claims import Checker
from assessments.llm import calls
from assessments.llm.context import clip, group, tag
from assessments.llm.prompts import Prompt
from assessments.llm.roles import Target
from assessments.masking import withhold
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Observation
from assessments.models.llm import Role

Kind = Observation.Kind


@dataclass
class Deriving:
    enrollment: Enrollment
    target: Target
    dropped: Counter[str] = field(default_factory=Counter)
    narrative: list[Observation] = field(default_factory=list)
    conclusions: list[Observation] = field(default_factory=list)
    # Explicit observations by the short numbers that the model knows them by.
    numbered: dict[int, Observation] = field(default_factory=dict)
    # Those numbers, in the groups that `reflect` takes.
    batches: list[list[int]] = field(default_factory=list)

    @property
    def stretch_room(self) -> int:
        return self.target.input_chars - len(self._brief()) - 100

    def observe(self, stretch: list[Shown]) -> list[Observation]:
        turns = group("session", *(shown.tag(n) for n, shown in enumerate(stretch, 1)))
        shape = reply_schemas.observed(range(1, len(stretch) + 1), self._most)
        result = calls.structured(self._call(prompts.OBSERVE, self._brief(), turns), shape)
        checker = Checker(self.enrollment, result, self.dropped)
        found = checker.explicit(result.value.observations[: 2 * self._most], stretch)
        numbered = dict(enumerate(found, len(self.numbered) + 1))
        self.numbered |= numbered
        # Candidates are told that checking their connection before Start is not assessed.
        start = self.enrollment.started_at
        set_up = {str(shown.turn.pk) for shown in stretch if start and shown.turn.at < start}
        assessed = {n: seen for n, seen in numbered.items() if seen.turn_ids[0] not in set_up}
        self.batches += self._fitting(assessed)
        return found

    def reflect(self, batch: list[int]) -> None:
        """Roll the narrative forward over these observations, and add what they show."""
        numbers = {str(seen.pk): number for number, seen in self.numbered.items()}
        so_far = [([numbers[pk] for pk in s.premise_ids], s.text) for s in self.narrative]
        offered = {*batch, *(number for based_on, _ in so_far for number in based_on)}
        longest = self.target.input_chars // 4 // max(len(so_far), 1)
        context = (
            self._rubric(),
            group(
                "narrative_so_far",
                *(
                    tag("sentence", clip(text, longest), based_on=",".join(map(str, based_on)))
                    for based_on, text in so_far
                ),
            ),
            model_input.observations_tag((number, self.numbered[number]) for number in batch),
        )
        criteria = [criterion["key"] for criterion in self.enrollment.assessment.rubric]
        shape = reply_schemas.reflected(offered, criteria, self._most)
        result = calls.structured(self._call(prompts.REFLECT, *context), shape)
        checker, reply = Checker(self.enrollment, result, self.dropped), result.value
        premises = {number: self.numbered[number] for number in offered}
        narrative = checker.opinions(Kind.NARRATIVE, reply.narrative[: self._most], premises)
        self.narrative = narrative or self.narrative
        for kind, claims in ((Kind.DEDUCTIVE, reply.deductions), ("", reply.evidence)):
            self.conclusions += checker.opinions(kind, claims[: self._most], premises)

    def opinions(self) -> list[Observation]:
        distinct = {opinion.pk: opinion for opinion in self.narrative + self.conclusions}
        for position, opinion in enumerate(distinct.values()):
            opinion.position = position
        return list(distinct.values())

    @property
    def _most(self) -> int:
        return reply_schemas.most_items(self.target.max_output_tokens)

    def _fitting(self, numbered: dict[int, Observation]) -> Iterator[list[int]]:
        batch: list[int] = []
        used = 0
        for number, seen in numbered.items():
            size = len(model_input.observations_tag([(number, seen)]))
            if batch and used + size > self.target.input_chars // 3:
                yield batch
                batch, used = [], 0
            batch.append(number)
            used += size
        if batch:
            yield batch

    def _brief(self) -> str:
        brief = withhold(brief_for(self.enrollment), [self.enrollment])
        return tag("task", clip(brief, min(self.target.input_chars // 12, 3000)))

    def _rubric(self) -> str:
        rubric = self.enrollment.assessment.rubric
        longest = max(self.target.input_chars // 4 // max(len(rubric), 1), 40)
        described = "{name}. Strong: {strong} Weak: {weak}"
        return group(
            "rubric",
            *(
                tag("criterion", clip(described.format_map(c), longest), key=c["key"])
                for c in rubric
            ),
        )

    def _call(self, prompt: Prompt, *context: str) -> calls.Call:
        return calls.Call(
            Role.SUMMARY,
            prompt,
            "\n".join(context),
            consent_and_budget.session_budget(self.enrollment, self.target),
            [self.enrollment],
            target=self.target,
            before_attempt=lambda: consent_and_budget.require_consent([self.enrollment]),
        )
