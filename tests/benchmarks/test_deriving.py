"""What deriving turns costs, in processor time and as ratios within one run."""

import time
from statistics import median

import pytest

from assessments.models.turn import Derivation
from assessments.submission.matching import Passage, find_origins
from assessments.transcript.derive import derive_turns
from assessments.transcript.shell_writes import shell_text
from tests.assessments.coding_tools.speakers import (
    claude,
    cline,
    codex,
    continue_,
    gemini,
    opencode,
)
from tests.assessments.transcript.folding import fold
from tests.support.cast import started
from tests.support.dialogues import Call, Result, model, system, user
from tests.support.sessions import store_wires, synthetic_wires

pytestmark = pytest.mark.benchmark


def seconds(action, enrollment):
    began = time.process_time()
    action(enrollment)
    return time.process_time() - began


def enrolled(assessment, number):
    return started(assessment, f"Sample {number}", f"sample{number}@example.com")


def test_cost_is_linear_in_wire_bytes(assessment):
    """One conversation, so that the wire bytes grow with the square of its length."""
    per_megabyte = []
    for rounds in (20, 40, 80):
        candidate, wires = enrolled(assessment, rounds), list(synthetic_wires(rounds, rounds))
        megabytes = sum(len(sent.request) + len(sent.response) for sent in wires) / 1e6
        store_wires(candidate, wires)
        spent = seconds(derive_turns, candidate)
        per_megabyte.append(spent / megabytes)
        print(
            f"\n{candidate.turns.count()} turns, {megabytes:.1f} MB: {spent / megabytes:.3f} s/MB"
        )
    assert per_megabyte[-1] <= 1.3 * min(per_megabyte[:-1])


def test_a_new_exchange_does_not_redo_the_session(assessment):
    sessions = []
    # Both sizes end where a conversation does, so the exchanges that follow are alike.
    for rounds in (8, 496):
        candidate, wires = enrolled(assessment, rounds), list(synthetic_wires(rounds + 4))
        store_wires(candidate, wires[:-16])
        whole = seconds(derive_turns, candidate)
        state = len(Derivation.objects.get(pk=candidate.pk).state)
        print(f"\n{candidate.turns.count()} turns: {whole:.2f} s, state {state / 1000:.0f} kB")
        sessions.append((candidate, wires[-16:], []))
    for index in range(16):
        for candidate, wires, spent in sessions:
            store_wires(candidate, [wires[index]])
            spent.append(seconds(derive_turns, candidate))
    short, long = (median(spent) for *_, spent in sessions)
    print(f"One more exchange: {short * 1000:.1f} ms, and {long * 1000:.1f} ms in the long session")
    # The session is sixty times as long, and its saved state is read and written whole.
    assert long <= 3 * short


UNCLOSED = [
    "'",
    '"\\',
    "s/",
    "<<a\n",
    "cd a;",
    "<feedback>\n",
    "[a for '",
    "```a.py\n",
    "Note: a ",
    "(\n ",
]


@pytest.mark.parametrize("unit", UNCLOSED)
def test_repeated_and_unclosed_text_costs_no_more_than_its_length(unit):
    def cost(times):
        text = unit * times
        call = Call("Bash", {"command": f"sed -i {text} > a; python -c 'f.write({text})'"})
        asked = [system("<important_rules>"), user(text)]
        told = [*asked, model(call), user(Result(text), text)]
        began = time.process_time()
        for say in (claude, cline, codex, continue_, gemini, opencode):
            fold(say(asked, call), say(told, text))
        lines = shell_text(call.arguments["command"]).lines + text.split("\n")
        find_origins(lines, [Passage(source, text, "t") for source in ("edit", "output", "typed")])
        return time.process_time() - began

    short, long = cost(2000), cost(20000)
    print(f"\n{unit!r}: {short:.2f} s, and {long:.2f} s at ten times the length")
    assert long <= 20 * short


def test_matching_is_linear_in_the_session_and_the_submission():
    def cost(functions):
        texts = [
            f"def rate_{n}(\n    amount_{n},\n    tariff,\n):\n    return amount_{n} * tariff[{n}]"
            for n in range(functions)
        ]
        session = [
            Passage(source, text, "t", replacements=[("rate", f"tariff[{n}]")])
            for n, text in enumerate(texts)
            for source in ("edit", "shown", "output")
        ]
        began = time.process_time()
        assert len(find_origins("\n\n".join(texts).split("\n"), session)) >= functions
        return time.process_time() - began

    short, long = cost(1000), cost(10000)
    print(f"\n6,000 lines: {short:.2f} s; 60,000 lines: {long:.2f} s")
    assert long <= 20 * short
