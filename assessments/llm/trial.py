"""Tries a role's model with a call that holds nobody's data."""

from pydantic import BaseModel

from assessments.llm import calls, embeddings
from assessments.llm.ledger import Budget
from assessments.llm.prompts import Wording
from assessments.models.llm import Role

_BUDGET = Budget("trial")
_WORDING = Wording("trial", 0, "Answer the question.")


class _Sum(BaseModel):
    total: int


def try_role(role: str) -> None:
    """Raises ModelError if the model cannot give the kind of reply that the role needs."""
    if role == Role.EMBEDDING:
        embeddings.embed(["A trial."], _BUDGET)
    else:
        calls.structured(calls.Call(role, _WORDING, "What is 2 + 2?", _BUDGET, keep=False), _Sum)
