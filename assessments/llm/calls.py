"""Ask a role's model for text or a checked structure, letting it use tools on the way.

Nothing here may run inside a transaction: a call waits on the network.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from assessments.llm import ledger, schemas
from assessments.llm.attempts import Asking
from assessments.llm.context import DATA_RULE, clean, clip
from assessments.llm.prompts import Prompt, Wording
from assessments.llm.roles import Target, target_for
from assessments.llm.schemas import Shape
from assessments.llm.transport import finish
from assessments.llm.wire import Outgoing, Said, ToolOffer, ToolRound, ToolUse
from assessments.models.enrollment import Enrollment

Value = TypeVar("Value")

MAX_USES_PER_ROUND = 8
_TOO_MANY = f"Not run: ask for at most {MAX_USES_PER_ROUND} at once."


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Any], str]


@dataclass(frozen=True)
class Call:
    role: str
    prompt: Prompt | Wording
    messages: str | Sequence[Said]
    budget: ledger.Budget
    # Everyone whose data is in the call, so that erasing any of them erases it.
    enrollments: Sequence[Enrollment] = ()
    tools: Sequence[Tool] = ()
    max_tool_rounds: int = 4
    target: Target | None = None
    # False: the reply is neither stored nor reused.
    keep: bool = True
    # Runs before each paid attempt, retries included, and raises to prevent it.
    before_attempt: Callable[[], None] | None = None


@dataclass(frozen=True)
class Result(Generic[Value]):
    value: Value
    model: str
    prompt_version: int
    cost_micros: int
    reused: bool
    tools_used: list[tuple[str, Any]] = field(default_factory=list)


def complete(call: Call) -> Result[str]:
    return finish(_converse(call, None, streamed=False))


def structured(call: Call, shape: type[Shape]) -> Result[Shape]:
    result: Result[Any] = finish(_converse(call, shape, streamed=False))
    return replace(result, value=schemas.parse(result.value, shape))


def stream(call: Call) -> Generator[str, None, Result[str]]:
    """Yield text as it arrives. Once some has been yielded, a failure is not retried."""
    return _converse(call, None, streamed=True)


def estimate_micros(target: Target, input_chars: int, output_tokens: int) -> int | None:
    return ledger.price(target, ledger.estimate_usage(input_chars, output_tokens))


def _converse(
    call: Call, shape: type[BaseModel] | None, *, streamed: bool
) -> Generator[str, None, Result[str]]:
    target = call.target or target_for(call.role)
    wording = call.prompt.current()
    asking = Asking(
        call.role,
        target,
        wording,
        call.budget,
        call.enrollments,
        shape,
        call.keep,
        call.before_attempt,
    )
    messages = [Said("user", call.messages)] if isinstance(call.messages, str) else call.messages
    history: list[Said | ToolRound] = [Said(said.role, clean(said.text)) for said in messages]
    offers = [
        ToolOffer(tool.name, tool.description, schemas.json_schema(tool.arguments, strict=False))
        for tool in call.tools
    ]
    # Tool results take whatever room the messages leave.
    room = max(target.input_chars - sum(len(said.text) for said in messages), 2000)
    used: list[tuple[str, Any]] = []
    rounds_left = call.max_tool_rounds
    while True:
        reply = yield from asking.ask(
            Outgoing(
                model=target.model,
                system=f"{wording.text}\n\n{DATA_RULE}",
                history=tuple(history),
                max_output_tokens=target.max_output_tokens,
                tools=offers,
                may_use_tools=rounds_left > 0 and room > 0,
                schema=schemas.json_schema(shape) if shape else None,
                streamed=streamed,
            )
        )
        if not reply.uses:
            reused = not asking.attempts_made
            return Result(
                reply.text, target.model, wording.version, asking.cost_micros, reused, used
            )
        uses = reply.uses[:MAX_USES_PER_ROUND]
        results = [clip(clean(_run(call.tools, use)), max(room // len(uses), 200)) for use in uses]
        room -= sum(map(len, results))
        rounds_left -= 1
        used += [(use.name, use.arguments) for use in uses]
        # Every call needs an answer, since a reply must go back as it came.
        results += [_TOO_MANY] * (len(reply.uses) - len(uses))
        history.append(ToolRound(reply.text, reply.uses, results, reply.echo))
        if streamed and reply.text.strip():
            yield "\n\n"


def _run(tools: Sequence[Tool], use: ToolUse) -> str:
    """A careless request gets an explanation as its result, so that the model can mend it."""
    tool = next((tool for tool in tools if tool.name == use.name), None)
    if tool is None:
        return f"There is no such tool. The tools are: {', '.join(t.name for t in tools)}."
    try:
        arguments = schemas.check(use.arguments, tool.arguments)
    except schemas.Malformed as problem:
        return f"The arguments were not valid: {problem}"
    return tool.run(arguments) or "Nothing found."
