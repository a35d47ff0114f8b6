"""Search by meaning, when an admin has assigned an embedding model."""

import hashlib
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic

from django.db import transaction

from assessments.insights import consent_and_budget
from assessments.llm import embeddings
from assessments.llm.errors import ModelError
from assessments.llm.ledger import Budget
from assessments.llm.roles import Target
from assessments.masking import withhold
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.insights import PassageVector
from assessments.search.retrieval import Passage, nearest

# How long one question may spend embedding. The next question carries on from there.
PATIENCE_SECONDS = 20


@dataclass
class Semantic:
    """Serves one question. On any trouble it ranks what it can, and says why in `note`."""

    assessment: Assessment
    target: Target
    budget: Budget
    # Those whose data the question itself may hold.
    concerned: Sequence[Enrollment]
    note: str = ""
    _seconds_spent: float = 0

    def query_vectors(self, queries: list[str], owner: Enrollment | None) -> list[Sequence[float]]:
        return list(self._vectors(queries, owner).values())

    def rankings(
        self, queries: list[Sequence[float]], passages: list[Passage], owner: Enrollment | None
    ) -> list[list[Passage]]:
        if not queries:
            return []
        texts = [withhold(passage.text, [owner] if owner else []) for passage in passages]
        vectors = self._vectors(texts, owner)
        known = [(p, vectors[t]) for p, t in zip(passages, texts, strict=True) if t in vectors]
        return [nearest(query, known) for query in queries]

    def _vectors(self, texts: list[str], owner: Enrollment | None) -> dict[str, Sequence[float]]:
        model = f"{self.target.upstream.base_url}\n{self.target.model}\n"
        wanted = {hashlib.sha256((model + text).encode()).hexdigest(): text for text in texts}
        rows = PassageVector.objects.filter(assessment=self.assessment, enrollment=owner)
        packed = {
            digest: bytes(vector)
            for digest, vector in rows.values_list("sha256", "vector").iterator()
            if digest in wanted
        }
        missing = [digest for digest in wanted if digest not in packed]
        for start in range(0, len(missing), embeddings.BATCH):
            if self.note:
                break
            packed |= self._embed(
                {d: wanted[d] for d in missing[start:][: embeddings.BATCH]}, owner
            )
        return {
            text: struct.unpack(f"<{len(packed[digest]) // 4}f", packed[digest])
            for digest, text in wanted.items()
            if digest in packed
        }

    def _embed(self, texts: dict[str, str], owner: Enrollment | None) -> dict[str, bytes]:
        if self._seconds_spent > PATIENCE_SECONDS:
            self.note = "Semantic search has indexed only part of the text so far."
            return {}
        people = [owner] if owner else self.concerned
        consent_and_budget.require_consent(people)
        began = monotonic()
        try:
            vectors = embeddings.embed(list(texts.values()), self.budget, people)
        except ModelError as problem:
            self.note = f"Some or all of the search was by words alone. {problem}"
            return {}
        self._seconds_spent += monotonic() - began
        packed = {d: struct.pack(f"<{len(v)}f", *v) for d, v in zip(texts, vectors, strict=True)}
        with transaction.atomic():
            consent_and_budget.require_consent(people, lock=True)
            PassageVector.objects.bulk_create(
                PassageVector(assessment=self.assessment, enrollment=owner, sha256=d, vector=v)
                for d, v in packed.items()
            )
        return packed
