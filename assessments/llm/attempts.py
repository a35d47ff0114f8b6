"""Gets one usable reply: from the log if the input is unchanged, else in a few paid attempts."""

import hashlib
import json
from collections.abc import Callable, Generator, Sequence
from dataclasses import asdict, dataclass, field, replace

from pydantic import BaseModel

from assessments.llm import ledger, options, schemas, transport
from assessments.llm.context import clean
from assessments.llm.dialects import DIALECTS
from assessments.llm.errors import CallFailed, UnusableReply
from assessments.llm.prompts import Wording
from assessments.llm.roles import CHARS_PER_TOKEN, Target
from assessments.llm.transport import AttemptFailed
from assessments.llm.wire import Incoming, Outgoing, Post, Said, ToolUse
from assessments.models.enrollment import Enrollment
from assessments.models.llm import ModelCall
from proxy import health
from proxy.protocols.faults import classify_embedded
from proxy.protocols.messages import Usage
from proxy.protocols.reading import read_error, read_reply

MAX_ATTEMPTS = 3
LIKELY_OUTPUT_TOKENS = 1000
# A reply that is cut off is asked for once more, with this many times the room.
RAISED_LIMIT_FACTOR = 4
# No tokeniser packs this many characters into a token, so the server left some out.
MAX_CHARS_PER_TOKEN = 10


class CutOff(schemas.Malformed):
    pass


@dataclass
class Asking:
    role: str
    target: Target
    wording: Wording
    budget: ledger.Budget
    enrollments: Sequence[Enrollment]
    shape: type[BaseModel] | None
    keep: bool
    before_attempt: Callable[[], None] | None
    cost_micros: int = 0
    attempts_made: int = 0
    _text_shown: bool = False
    _last_entry: ModelCall | None = None
    _limit_factor: int = 1
    # Options given up in this call, and why. They are remembered once doing without has worked.
    _refused: dict[str, str] = field(default_factory=dict)

    def ask(self, outgoing: Outgoing) -> Generator[str, None, Incoming]:
        fingerprint = self._fingerprint(outgoing)
        self._text_shown = False
        reply = self._recall(fingerprint, outgoing)
        if reply is None:
            entry, reply = yield from self._persist(outgoing)
            ledger.require_unerased(entry)
            health.report(self.target.upstream, None)
            if self._refused:
                options.remember(self.target.upstream, self.target.model, self._refused)
                self._refused = {}
            if self.keep:
                ledger.remember(entry, fingerprint, asdict(reply))
        if outgoing.streamed and reply.text and not self._text_shown:
            yield reply.text
        return reply

    def _fingerprint(self, outgoing: Outgoing) -> str:
        # The candidates are part of it, so that nobody's reply outlives them in another's name.
        people = sorted(str(enrollment.pk) for enrollment in self.enrollments)
        asked = asdict(replace(outgoing, streamed=False))
        # In the form that stored replies were filed under, or they would be paid for again.
        asked["plain"] = bool(asked.pop("without"))
        for entry in asked["history"]:
            entry.pop("echo", None)
        content = [self.target.upstream.base_url, people, asked]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def _recall(self, fingerprint: str, outgoing: Outgoing) -> Incoming | None:
        stored = ledger.recall(fingerprint) if self.keep else None
        if stored is None:
            return None
        uses = [ToolUse(**use) for use in stored["uses"]]
        reply = Incoming(stored["text"], uses, stored.get("echo", []))
        try:
            self._check(reply, outgoing)
        except schemas.Malformed:
            return None
        return reply

    def _persist(self, outgoing: Outgoing) -> Generator[str, None, tuple[ModelCall, Incoming]]:
        failures, upstream = 0, self.target.upstream
        known = options.remembered(upstream, self.target.model)
        while True:
            without = known.union(self._refused)
            limit = outgoing.max_output_tokens * self._limit_factor
            asked = replace(outgoing, without=without, max_output_tokens=limit)
            post = options.build(upstream.endpoint, asked)
            try:
                return (yield from self._attempt(asked, post))
            except CutOff:
                if self._limit_factor > 1 or self._text_shown:
                    raise UnusableReply(
                        f"The model's reply did not fit in {limit:,} tokens, with its reasoning."
                    ) from None
                self._limit_factor = RAISED_LIMIT_FACTOR
                continue
            except schemas.Malformed as problem:
                reason, wait = f"the reply was unusable ({problem})", None
                advice = f"Your reply could not be used: {problem}. Reply again, as instructed."
                history = (*outgoing.history, Said("user", advice))
                outgoing = replace(outgoing, history=history, may_use_tools=False)
            except AttemptFailed as failure:
                reason, wait = str(failure), failure.retry_after
                if failure.fault and (option := options.refused(failure.fault, post, without)):
                    self._refused[option] = reason
                    continue
                if not failure.is_transient:
                    raise CallFailed(f"The model call failed: {reason}.") from None
            failures += 1
            if self._text_shown:
                raise CallFailed(f"The model's reply broke off: {reason}.")
            if failures == MAX_ATTEMPTS:
                failed = UnusableReply if wait is None else CallFailed
                raise failed(f"The model call failed {failures} times: {reason}.")
            if wait is not None:
                transport.pause(failures, wait)

    def _attempt(
        self, outgoing: Outgoing, post: Post
    ) -> Generator[str, None, tuple[ModelCall, Incoming]]:
        upstream, protocol = self.target.upstream, post.route.protocol
        size = len(json.dumps(post.body, ensure_ascii=False))
        usage = ledger.estimate_usage(size, min(LIKELY_OUTPUT_TOKENS, outgoing.max_output_tokens))
        ledger.require_unerased(self._last_entry)
        if self.before_attempt:
            self.before_attempt()
        entry = self._last_entry = ledger.reserve(
            self.role, self.target, self.wording, self.budget, self.enrollments, usage
        )
        self.attempts_made += 1
        error = "the call was interrupted"
        try:
            sending = transport.send(
                upstream, post, self.target.silence_seconds, self._limit_factor
            )
            received = yield from self._relay(sending, outgoing)
            reply = read_reply(protocol, received.body, received.content_type)
            usage = reply.usage or ledger.estimate_usage(size, len(reply.text) // CHARS_PER_TOKEN)
            if reply.error:
                raw = read_error(protocol, received.body, received.content_type)
                failure = transport.refusal(upstream, classify_embedded(raw))
                failure.maybe_billed = bool(reply.usage or reply.parts)
                raise failure
            if "event-stream" in received.content_type and not reply.finished:
                raise AttemptFailed("the provider ended its reply early", maybe_billed=True)
            uses = [
                ToolUse(part.call_id or f"call_{n}", clean(part.name), part.arguments)
                for n, part in enumerate(reply.tool_calls)
            ]
            incoming = Incoming(clean(reply.text), uses)
            DIALECTS[protocol].adjust(incoming, received.events)
            if upstream.service == "local" and 0 < usage.input_tokens * MAX_CHARS_PER_TOKEN < size:
                self._refused[options.CONTEXT] = (
                    f"it counted {usage.input_tokens:,} tokens in {size:,} characters"
                )
            # Prose that is still cut off at the raised limit, or has been shown, is of some use.
            is_last = self._limit_factor > 1 or self._text_shown
            if incoming.cut and not (
                is_last and incoming.text.strip() and not (self.shape or uses)
            ):
                raise CutOff("it was cut off at the limit on its length")
            self._check(incoming, outgoing)
            error = ""
        except (AttemptFailed, schemas.Malformed) as problem:
            error = str(problem)
            if isinstance(problem, AttemptFailed) and not problem.maybe_billed:
                usage = Usage()
            raise
        finally:
            self.cost_micros += ledger.settle(entry, self.target, usage, error=error)
        return entry, incoming

    def _relay(
        self, sending: Generator[str, None, transport.Received], outgoing: Outgoing
    ) -> Generator[str, None, transport.Received]:
        try:
            while True:
                text = next(sending)
                if outgoing.streamed:
                    self._text_shown = True
                    yield text
        except StopIteration as end:
            received: transport.Received = end.value
            return received
        finally:
            sending.close()

    def _check(self, reply: Incoming, outgoing: Outgoing) -> None:
        if reply.uses and outgoing.tools and outgoing.may_use_tools:
            return
        reply.uses = []
        if not reply.text.strip():
            raise schemas.Malformed("it was empty or a refusal")
        if self.shape:
            schemas.parse(reply.text, self.shape)
