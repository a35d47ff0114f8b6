"""What a result says of the proposal it answers: refused, applied, passed."""

import json
import re
from dataclasses import dataclass
from typing import Any

# Verdicts stand at a result's start, and a test runner's tally at its end.
OPENING_CHARS = 400
CLOSING_CHARS = 6000

_REFUSED = re.compile(
    r"user (?:doesn't want to (?:proceed|take)|(?:has )?(?:rejected|denied|declined|refused))"
    r"|(?:rejected|denied|declined|refused) by (?:the )?user|user did not (?:allow|approve)"
    r"|user (?:chose to skip|cancell?ed the operation)|^plan rejected",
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
)
_PATCH_FAILED = re.compile(
    r"apply_patch verification failed|^(?:error: )?(?:corrupt |invalid )patch|patch does not apply"
    r"|^Failed to find expected lines|^Hunk #\d+ FAILED|^patch rejected",
    re.IGNORECASE | re.MULTILINE,
)
_EDIT_DONE = re.compile(
    r"\bsuccess(?:ful(?:ly)?)?\b(?!\W{0,3}false)|^(?:edited|created|updated|wrote|applied|done|ok)\b"
    r"|has been (?:updated|created|edited|written)"
    r"|^the file .* (?:was|has been) (?:updated|edited)",
    re.IGNORECASE,
)
_EDIT_FAILED = re.compile(
    r"^\W{0,3}(?:\w{0,20}error\b|failed|tool_use_error|cannot|could not|unable|invalid|no changes)"
    r"|^you must|verification failed|^patch rejected"
    r"|\b(?:not found|does not exist|permission denied|did not match|not been read|failed to)\b",
    re.IGNORECASE,
)
_EXIT_CODE = re.compile(
    r"(?:^(?:error: )?|: error \()(?:(?:process|command) (?:exited|failed) with (?:exit )?code"
    r"|exit code):? (-?\d{1,5})\b",
    re.IGNORECASE | re.MULTILINE,
)
_COUNT = re.compile(
    r"\b(\d{1,7}) (passed|passing|failed|failing|failures?|errors?|examples?)\b"
    r"|^[#ℹ] (pass|fail) (\d{1,7})$",
    re.MULTILINE,
)
_UNITTEST_RAN = re.compile(r"^Ran (\d{1,7}) tests? in", re.MULTILINE)
_UNITTEST_FAULTS = re.compile(r"(?<!expected )\b(?:failures|errors)=(\d{1,7})")
_TESTS_FAILED = re.compile(
    r"^(?:FAILED|FAIL\b|--- FAIL|not ok |npm ERR!|Traceback \(most|Failed!|NO TESTS RAN)"
    r"|BUILD FAIL|no tests ran|command not found|No module named|test result: FAILED",
    re.MULTILINE,
)
_TESTS_PASSED = re.compile(
    r"^(?:OK\b|ok\s|PASS\b|Passed!)|BUILD SUCCESS|[Aa]ll tests passed", re.MULTILINE
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")


@dataclass(frozen=True, slots=True)
class Output:
    """What one edit or command printed, out of whatever envelope its tool uses."""

    text: str
    succeeded: bool | None = None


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


def patch_failed(text: str) -> bool:
    return bool(_PATCH_FAILED.search(text[:CLOSING_CHARS]))


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def read_outputs(text: str, is_error: bool = False) -> list[Output]:
    """One output, or several where the result is JSON that reports on several actions."""
    if outputs := _json_outputs(text):
        return outputs
    text = without_colour(text).replace("\r\n", "\n")
    code = _EXIT_CODE.search(text[:OPENING_CHARS]) or _EXIT_CODE.search(text[-OPENING_CHARS:])
    return [Output(text, False if is_error else int(code[1]) == 0 if code else None)]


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


def tests_verdict(output: Output) -> tuple[bool | None, str]:
    """Whether a test run passed, and its tally. The tally outranks an exit code lost in a pipe."""
    text = output.text[-CLOSING_CHARS:]
    passed, failed = _tally(text)
    tally = ", ".join(
        f"{count} {word}" for count, word in ((failed, "failed"), (passed, "passed")) if count
    )
    if failed or (not passed and _TESTS_FAILED.search(text)):
        return False, tally
    if passed or (output.succeeded is not False and _TESTS_PASSED.search(text)):
        return True, tally
    return output.succeeded, tally


def _tally(text: str) -> tuple[int, int]:
    if runs := list(_UNITTEST_RAN.finditer(text)):
        failed = sum(map(int, _UNITTEST_FAULTS.findall(text, runs[-1].end())))
        return max(int(runs[-1][1]) - failed, 0), failed
    counts: dict[str, int] = {}
    for found in _COUNT.finditer(text):
        word, count = (found[2] or found[3])[:4], int(found[1] or found[4])
        # Runners repeat their tally by file or by suite; a failure in any of them counts.
        counts[word] = max(count, counts.get(word, 0))
    failed = counts.get("fail", 0) + counts.get("erro", 0)
    return counts.get("pass", max(counts.get("exam", 0) - failed, 0)), failed


def _verdict_line(text: str) -> str:
    return text.lstrip()[:OPENING_CHARS].partition("\n")[0]


def _json_outputs(text: str) -> list[Output]:
    body = text.partition("Output:\n")[2] if text.startswith("Script ") else text
    body = body.strip()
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
        return Output("", True)
    if isinstance(settled := report.get("value"), dict):
        report = settled
    texts = [report.get(key) for key in ("output", "result", "stdout", "stderr", "error")]
    if not any(isinstance(text, str) for text in texts):
        return None
    text = without_colour("\n".join(text for text in texts if isinstance(text, str) and text))
    metadata = report.get("metadata")
    code = (metadata if isinstance(metadata, dict) else report).get("exit_code")
    succeeded = code == 0 if isinstance(code, int) else report.get("success")
    if not isinstance(succeeded, bool):
        succeeded = False if report.get("error") else None
    return Output(text.replace("\r\n", "\n"), succeeded)
