"""What one result means for each of the proposals that it answers."""

from itertools import accumulate

from assessments.coding_tools.parser import ToolParser
from assessments.transcript.drafts import INTERRUPTION, REFUSAL
from assessments.transcript.outcomes import (
    Output,
    is_interruption,
    is_refusal,
    never_ran,
    patch_failed,
    result_is_missing,
    shell_could_not_write,
)
from assessments.transcript.parts import MessagePart
from assessments.transcript.state import Proposal
from assessments.transcript.test_runs import Outcome, read_run

# New values for the fields of a turn.
Verdict = dict[str, object]

# A file that a call read may well begin with the words of a refusal, but is rarely this short.
MAX_NOTICE_CHARS = 400


def stopped_by_person(result: MessagePart, whole: Output, proposals: list[Proposal]) -> str:
    """The signal for a refusal or an interruption, or an empty string."""
    kinds = {proposal.kind for proposal in proposals}
    acted = result.is_error or bool(kinds & {"edit", "command"})
    if whole.succeeded or not (acted or len(whole.text) < MAX_NOTICE_CHARS):
        return ""
    if is_interruption(whole.text):
        # An edit takes no time, so one that was aborted was still awaiting approval.
        return REFUSAL if kinds == {"edit"} else INTERRUPTION
    return REFUSAL if is_refusal(whole.text, flagged=result.is_error) else ""


def verdicts(
    parser: ToolParser, result: MessagePart, outputs: list[Output], proposals: list[Proposal]
) -> list[Verdict]:
    """One for each proposal, in order."""
    whole = joined(outputs)
    if result_is_missing(whole):
        return [{} for _ in proposals]
    if done := parser.steps_done(result, proposals):
        return [
            not_carried_out(step) if applied is False else {"applied": applied}
            for step, applied in zip(proposals, done, strict=True)
        ]
    commands = [proposal for proposal in proposals if proposal.kind == "command"]
    own = {}
    # A script may print something for each of its steps, or only for its commands.
    for steps in (commands, proposals):
        if len(steps) == len(outputs) and len(outputs) > 1:
            own = {step.turn_id: output for step, output in zip(steps, outputs, strict=True)}
    shared = [] if own else _sharing_output(parser, result, whole, commands)
    found: list[Verdict] = []
    for proposal in proposals:
        output = own.get(proposal.turn_id, whole)
        if proposal.kind == "command" and own:
            found.append(_of_command(proposal, output, output.exit_status))
        elif proposal.kind == "command":
            found.append(shared.pop(0))
        elif proposal.kind != "edit":
            found.append({})
        elif commands and proposal.turn_id not in own:
            found.append({"applied": _applied_beside_commands(result, whole, proposal, commands)})
        else:
            found.append({"applied": parser.edit_applied(output, proposal.path)})
    return _with_whole_patches(proposals, found)


def joined(outputs: list[Output]) -> Output:
    verdicts = {output.succeeded for output in outputs}
    statuses = {output.exit_status for output in outputs}
    text = "\n".join(output.text for output in outputs if output.text)
    return Output(
        text,
        verdicts.pop() if len(verdicts) == 1 else None,
        statuses.pop() if len(statuses) == 1 else None,
    )


def not_carried_out(proposal: Proposal) -> Verdict:
    return {"applied": False} | ({"outcome": Outcome.NOT_RUN.value} if proposal.is_test else {})


def run_verdict(command: str, output: str, exit_status: int | None) -> Verdict:
    """For a command that ran. Its output may show a test run, whatever started it."""
    run = read_run(command, output, exit_status)
    return {
        "applied": True,
        "is_test": bool(run),
        "passed": run.passed if run else None,
        "outcome": run.outcome.value if run else "",
        "label": run.label if run else "",
    }


def _of_command(command: Proposal, output: Output, exit_status: int | None) -> Verdict:
    if never_ran(output):
        return not_carried_out(command)
    return run_verdict(command.line, output.text, exit_status)


def _sharing_output(
    parser: ToolParser, result: MessagePart, whole: Output, commands: list[Proposal]
) -> list[Verdict]:
    """Where several commands have one output, a failure in it could be that of any test run."""
    if len(commands) == 1:
        return [_of_command(commands[0], whole, parser.exit_status(result, whole))]
    tests = [command for command in commands if command.is_test] or commands[-1:]
    test_ids = {command.turn_id for command in tests}
    verdict = _of_command(tests[-1], whole, None) if tests else {}
    if len(tests) > 1 and verdict["applied"] and not verdict["passed"]:
        verdict |= {"passed": None, "outcome": Outcome.UNCLEAR.value, "label": ""}
    return [
        verdict if command.turn_id in test_ids else {"applied": verdict["applied"]}
        for command in commands
    ]


def _applied_beside_commands(
    result: MessagePart, whole: Output, edit: Proposal, commands: list[Proposal]
) -> bool | None:
    """The output is shared with a command, whose failure says nothing of the edit."""
    if never_ran(whole) or patch_failed(whole.text) or shell_could_not_write(whole.text, edit.path):
        return False
    if whole.succeeded is not False or result.text.startswith("Script completed"):
        return True
    run = read_run(commands[-1].line, whole.text, whole.exit_status)
    return True if run and run.passed_count + run.failed_count else None


def _with_whole_patches(proposals: list[Proposal], found: list[Verdict]) -> list[Verdict]:
    """A patch is checked before any of its files is written, so one that fails changes none."""
    patches = list(accumulate(not proposal.joins_patch for proposal in proposals))
    failed = {n for n, said in zip(patches, found, strict=True) if said.get("applied") is False}
    return [
        said | {"applied": False} if n in failed else said
        for n, said in zip(patches, found, strict=True)
    ]
