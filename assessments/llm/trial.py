"""Tries a role's model with a call that holds nobody's data."""

from pydantic import BaseModel

from assessments.llm import calls, embeddings, options, roles
from assessments.llm.ledger import Budget
from assessments.llm.prompts import Wording
from assessments.models.llm import Role

_BUDGET = Budget("trial")
_WORDING = Wording("trial", 0, "Answer the question.")


class _Sum(BaseModel):
    total: int


_ECHO = calls.Tool(
    "check", "Check a total, if in doubt.", _Sum, lambda given: str(given.total == 4)
)


def try_role(role: str) -> None:
    """Raises ModelError if the model cannot give the kind of reply that the role needs."""
    if role == Role.EMBEDDING:
        embeddings.embed(["A trial."], _BUDGET)
        return
    # Asked afresh, so that a server which has been put right is trusted again.
    target = roles.target_for(role)
    options.remember(target.upstream, target.model, {})
    tools = [_ECHO] if role in (Role.ASK, Role.JUDGE) else []
    call = calls.Call(role, _WORDING, "What is 2 + 2?", _BUDGET, tools=tools, keep=False)
    calls.structured(call, _Sum)
