"""What a result says of the proposal it answers: refused, applied, passed."""

import json
import re
from dataclasses import dataclass
from typing import Any

# Verdicts stand at a result's start, and a test runner's tally at its end.
OPENING_CHARS = 300
CLOSING_CHARS = 6000

_REFUSED = re.compile(
    r"user (?:doesn't want to (?:proceed|take)|(?:has )?(?:rejected|denied|declined|refused))"
    r"|(?:rejected|denied|declined|refused) by (?:the )?user|user did not allow"
    r"|user (?:chose to skip|cancell?ed the operation)|^\[operation cancelled\]",
    re.IGNORECASE,
)
_INTERRUPTED = re.compile(
    r"(?:interrupted|aborted|cancell?ed) by (?:the )?user|^tool execution (?:was )?aborted"
    r"|^\[tool execution was interrupted|^aborted$",
    re.IGNORECASE,
)
_EDIT_DONE = re.compile(
    r"\bsuccess(?:ful(?:ly)?)?\b(?!\W{0,3}false)|^(?:edited|created|updated|wrote|applied|done|ok)\b"
    r"|has been (?:updated|created|edited|written)|^script completed|^the file .* was edited",
    re.IGNORECASE,
)
_EDIT_FAILED = re.compile(
    r"^\W{0,3}(?:\w{0,20}error\b|failed|tool_use_error|cannot|could not|unable|invalid|no changes)"
    r"|^you must|^script (?:failed|error)|verification failed|^patch rejected"
    r"|\b(?:not found|does not exist|permission denied|did not match|not been read|failed to)\b",
    re.IGNORECASE,
)
_EXIT_CODE = re.compile(
    r"^(?:error: )?(?:(?:process|command) (?:exited|failed) with (?:exit )?code|exit code):? "
    r"(-?\d{1,5})\b",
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


def is_refusal(text: str) -> bool:
    return bool(_REFUSED.search(_verdict_line(text)))


def is_interruption(text: str) -> bool:
    return bool(_INTERRUPTED.search(_verdict_line(text)))


def read_outputs(text: str, is_error: bool = False) -> list[Output]:
    """One output, or several where the result is JSON that reports on several actions."""
    if outputs := _json_outputs(text):
        return outputs
    text = _COLOUR.sub("", text).replace("\r\n", "\n")
    code = _EXIT_CODE.search(text[:OPENING_CHARS]) or _EXIT_CODE.search(text[-OPENING_CHARS:])
    return [Output(text, False if is_error else int(code[1]) == 0 if code else None)]


def edit_applied(output: Output) -> bool | None:
    if output.succeeded is not None:
        return output.succeeded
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
    text = _COLOUR.sub("", "\n".join(text for text in texts if isinstance(text, str) and text))
    metadata = report.get("metadata")
    code = (metadata if isinstance(metadata, dict) else report).get("exit_code")
    succeeded = code == 0 if isinstance(code, int) else report.get("success")
    if not isinstance(succeeded, bool):
        succeeded = False if report.get("error") else None
    return Output(text.replace("\r\n", "\n"), succeeded)
