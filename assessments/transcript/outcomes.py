"""What a result says of the proposal it answers: refused, never run, applied."""

import json
import re
from dataclasses import dataclass
from typing import Any

from proxy.protocols.values import is_too_dense

# Verdicts stand at a result's start, and an exit status at either end.
OPENING_CHARS = 400
MAX_ERROR_CHARS = 6000

_REFUSED = re.compile(
    r"user (?:doesn't want to (?:proceed|take)|(?:has )?(?:rejected|denied|declined|refused))"
    r"|(?:rejected|denied|declined|refused) by (?:the )?user|user did not (?:allow|approve)"
    r"|user (?:chose to skip|(?:cancell?ed|skipped) (?:the operation|th(?:e|is) tool call))"
    r"|^plan rejected",
    re.IGNORECASE,
)
# A notice is a sentence. The same words after a file name or in code are a command's output.
_PLAIN_WORDS = re.compile(r"[\[<]?(?:[A-Za-z_]{1,30}[\]>]?[:.]? ){0,8}")
_INTERRUPTED = re.compile(
    r"^\W?(?:[A-Za-z]{1,20}\]?:? ){0,6}(?:interrupted|aborted|cancell?ed) by (?:the )?user"
    r"|^tool execution (?:was )?aborted|^\[tool execution was interrupted|^aborted$"
    r"|^\[operation cancelled\] user cancelled|this call was stopped while running",
    re.IGNORECASE,
)
_ABORTED_AT_END = re.compile(r"^User aborted the command\n</\w+>\s*\Z", re.MULTILINE)
_NEVER_RAN = re.compile(
    r"<tool_use_error>|\[Tool call skipped|Command blocked by|This command requires approval"
    r"|Permission (?:to use \w+|for this)|Claude requested permissions|Tool execution denied"
    r"|The user has specified a rule|Tool \"\w+\" not found"
    r"|\[Tool call not (?:run|made)|\[This call did not run|Command execution blocked by"
    r"|Skipping tool due to|Tool was interrupted and not executed|Tool \[\w+\] was not executed"
    r"|Tool '\w+' is not available|Missing value for required|Access to .{1,300} is blocked by"
    r"|Permission denied and could not request|\w+:\w+ hook (?:blocking )?error"
    r"|exec_command failed|Command rejected because|Blocked call"
)
_RESULT_MISSING = re.compile(
    r"Task was interrupted before this tool|result missing$|No tool output$|\[Tool result missing"
    r"|\[Tool call (?:did not complete|not completed|interrupted|result not)"
)
_CHANGED_BEFORE_SAVING = re.compile(
    r"The user modified your proposed (?:changes|content) before accepting"
    r"|User modified the `\w+`(?: content)? to be"
    r"|^The user made (?:the following updates|edits) to",
    re.MULTILINE,
)
_CANNOT_WRITE = re.compile(
    r"^(?:/\w+/)?(?:\w{0,4}sh|tee|\(eval\)):.{0,400}$|^cat: .{0,400}$", re.MULTILINE
)
_WRITE_ERROR = re.compile(
    r"no such file|permission denied|read-only file|not permitted|is a directory|nonexistent",
    re.IGNORECASE,
)
_PATCH_FAILED = re.compile(
    r"apply_patch verification failed|^(?:error: )?(?:corrupt |invalid )patch|patch does not apply"
    r"|^Failed to find expected lines|^Hunk #\d+ FAILED|^patch rejected",
    re.IGNORECASE | re.MULTILINE,
)
_EDIT_DONE = re.compile(
    r"\bsuccess(?:ful(?:ly)?)?\b(?!\W{0,3}false)|^(?:edited|created|updated|wrote|applied|done|ok)\b"
    r"|has been (?:updated|created|edited|written)|^the user made the following updates"
    r"|^file created|^file .* updated with changes|^(?:added|modified|deleted) \d+ file"
    r"|^the file .* (?:was|has been) (?:updated|edited)",
    re.IGNORECASE,
)
_EDIT_FAILED = re.compile(
    r"^\W{0,3}(?:\w{0,20}error\b|failed|tool_use_error|cannot|could not|unable|invalid|no changes)"
    r"|^the tool execution failed|^\w+ failed with|^there was an error|^no match found"
    r"|^you must|verification failed|^patch rejected"
    r"|\b(?:not found|does not exist|permission denied|did not match|not been read|failed to)\b",
    re.IGNORECASE,
)
_EXIT_CODE = re.compile(
    r"(?:(?:^(?:error: |\[status: )?|: error \()"
    r"(?:(?:process|command) (?:exited|failed) with (?:exit )?code|exit code):? "
    r"|^command executed successfully \(exit code |^<exit_code>"
    r"|^<(?:exited|shellId: \w+ completed) with exit code )(-?\d{1,5})\b",
    re.IGNORECASE | re.MULTILINE,
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")


@dataclass(frozen=True, slots=True)
class Output:
    """What one edit or command printed, out of whatever envelope its tool uses."""

    text: str
    succeeded: bool | None = None
    # 1 where the tool says only that the command failed.
    exit_status: int | None = None


def is_refusal(text: str, *, flagged: bool = False) -> bool:
    """`flagged` says that the tool marked the result as an error."""
    line = _verdict_line(text)
    found = _REFUSED.search(line)
    return bool(found and (flagged or _PLAIN_WORDS.fullmatch(line, 0, found.start())))


def is_interruption(text: str) -> bool:
    ending = text[-OPENING_CHARS:]
    return bool(_INTERRUPTED.search(_verdict_line(text)) or _ABORTED_AT_END.search(ending))


def never_ran(output: Output) -> bool:
    """Whether the tool itself turned the call down."""
    return not output.succeeded and bool(_NEVER_RAN.match(_verdict_line(output.text)))


def result_is_missing(output: Output) -> bool:
    """Whether the tool filled in for a result that it never got."""
    return bool(_RESULT_MISSING.match(_verdict_line(output.text)))


def changed_before_saving(text: str) -> bool:
    return bool(_CHANGED_BEFORE_SAVING.search(text[:MAX_ERROR_CHARS]))


def shell_could_not_write(text: str, path: str) -> bool:
    """Whether the shell complained of this file, or of the folder that it was to be written in."""
    name = path.rpartition("/")[2]
    return any(
        (name in line or "cd:" in line) and _WRITE_ERROR.search(line)
        for line in _CANNOT_WRITE.findall(text[:MAX_ERROR_CHARS])
    )


def patch_failed(text: str) -> bool:
    return bool(_PATCH_FAILED.search(text[:MAX_ERROR_CHARS]))


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def read_outputs(text: str, is_error: bool = False) -> list[Output]:
    """One output, or several where the result is JSON that reports on several actions."""
    if outputs := _json_outputs(text):
        return outputs
    text = without_colour(text).replace("\r\n", "\n")
    code = _EXIT_CODE.search(text[:OPENING_CHARS]) or _EXIT_CODE.search(text[-OPENING_CHARS:])
    status = int(code[1]) if code else None
    if is_error:
        return [Output(text, False, status or 1)]
    return [Output(text, None if status is None else status == 0, status)]


def edit_applied(output: Output) -> bool | None:
    if output.succeeded is not None:
        return output.succeeded
    if never_ran(output):
        return False
    # A file may be called "not found.txt" or "success.py", so the earlier verdict wins.
    line = _verdict_line(output.text)
    failed, done = _EDIT_FAILED.search(line), _EDIT_DONE.search(line)
    if failed and (not done or failed.start() <= done.start()):
        return False
    return True if done else None


def _verdict_line(text: str) -> str:
    return text.lstrip()[:OPENING_CHARS].partition("\n")[0]


def _json_outputs(text: str) -> list[Output]:
    body = text.partition("Output:\n")[2] if text.startswith("Script ") else text
    body = body.strip()
    if not body.startswith(("{", "[")) or is_too_dense(body):
        return []
    reports: list[Any] = []
    decoder = json.JSONDecoder()
    index = 0
    try:
        while body.startswith(("{", "["), index):
            value, index = decoder.raw_decode(body, index)
            reports += value if isinstance(value, list) else [value]
            while index < len(body) and body[index].isspace():
                index += 1
    except (ValueError, RecursionError):
        return []
    outputs = [_reported(report) for report in reports]
    if index < len(body) or None in outputs:
        return []
    return [output for output in outputs if output]


def _reported(report: Any) -> Output | None:
    if not isinstance(report, dict):
        return None
    if not report:
        return Output("", True, 0)
    if isinstance(settled := report.get("value"), dict):
        report = settled
    texts = [report.get(key) for key in ("output", "result", "stdout", "stderr", "error")]
    if not any(isinstance(text, str) for text in texts):
        return None
    text = without_colour("\n".join(text for text in texts if isinstance(text, str) and text))
    metadata = report.get("metadata")
    facts = metadata if isinstance(metadata, dict) else report
    code = facts.get("exit_code", facts.get("exitCode"))
    succeeded = code == 0 if isinstance(code, int) else report.get("success")
    if not isinstance(succeeded, bool):
        succeeded = False if report.get("error") else None
    status = code if isinstance(code, int) else None if succeeded is None else int(not succeeded)
    return Output(text.replace("\r\n", "\n"), succeeded, status)
