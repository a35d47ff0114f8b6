"""What one result means for each of the proposals that it answers."""

from assessments.coding_tools.parser import ToolParser
from assessments.transcript.drafts import INTERRUPTION, REFUSAL
from assessments.transcript.outcomes import (
    Output,
    is_interruption,
    is_refusal,
    never_ran,
    patch_failed,
    tests_verdict,
)
from assessments.transcript.parts import MessagePart
from assessments.transcript.state import Proposal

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
    if done := parser.steps_done(result, proposals):
        return [{"applied": applied} for applied in done]
    commands = [proposal.turn_id for proposal in proposals if proposal.kind == "command"]
    own = {}
    # A script may print something for each of its steps, or only for its commands.
    for turn_ids in (commands, [proposal.turn_id for proposal in proposals]):
        if len(turn_ids) == len(outputs) and len(outputs) > 1:
            own = dict(zip(turn_ids, outputs, strict=True))
    found: list[Verdict] = []
    for proposal in proposals:
        output = own.get(proposal.turn_id, whole)
        if proposal.kind == "command":
            found.append(_of_command(proposal, output))
        elif proposal.kind != "edit":
            found.append({})
        elif commands and proposal.turn_id not in own:
            found.append({"applied": _applied_beside_commands(result, whole)})
        else:
            found.append({"applied": parser.edit_applied(output, proposal.path)})
    return found


def joined(outputs: list[Output]) -> Output:
    verdicts = {output.succeeded for output in outputs}
    text = "\n".join(output.text for output in outputs if output.text)
    return Output(text, verdicts.pop() if len(verdicts) == 1 else None)


def _of_command(command: Proposal, output: Output) -> Verdict:
    if never_ran(output):
        return {"applied": False}
    if not command.is_test:
        return {"applied": True}
    passed, tally = tests_verdict(output)
    return {"applied": True, "passed": passed, "label": tally}


def _applied_beside_commands(result: MessagePart, whole: Output) -> bool | None:
    """The output is shared with a command, whose failure says nothing of the edit."""
    if never_ran(whole) or patch_failed(whole.text):
        return False
    went_on = result.text.startswith("Script completed") or tests_verdict(whole)[1]
    return True if whole.succeeded is not False or went_on else None
