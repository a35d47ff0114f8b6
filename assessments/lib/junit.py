"""Reads JUnit XML. It has no specification, so this follows what test runners really write."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from assessments.lib.job_protocol import MAX_REPORT_BYTES

MAX_TESTS = 10_000
MAX_ELEMENTS = 100_000
MAX_DEPTH = 50
MAX_NAME_CHARS = 500
MAX_MESSAGE_CHARS = 2000

Outcome = Literal["passed", "failed", "error", "skipped"]
# Skipped comes first: Node marks an unfinished ("todo") test as skipped, and may add a failure.
_OUTCOMES: dict[str, Outcome] = {"skipped": "skipped", "failure": "failed", "error": "error"}


class BadReport(ValueError):
    """The message names the cause, and repeats nothing of the report."""


class Case(NamedTuple):
    # "classname.name". A name that repeats gets " (2)", " (3)" and so on.
    name: str
    outcome: Outcome
    message: str


def read_reports(reports: Iterable[bytes]) -> list[Case]:
    """Every test case in the files of one run, in order. The files' own totals are not trusted."""
    files = list(reports)
    if sum(map(len, files)) > MAX_REPORT_BYTES:
        raise BadReport(f"The report is over {MAX_REPORT_BYTES >> 20} MB.")
    cases: dict[str, Case] = {}
    repeats: Counter[str] = Counter()
    try:
        for case in _cases(files):
            name = case.name
            while name in cases:
                repeats[case.name] += 1
                name = f"{case.name} ({repeats[case.name] + 1})"
            cases[name] = case._replace(name=name)
            if len(cases) > MAX_TESTS:
                raise BadReport(f"The report has more than {MAX_TESTS:,} tests.")
    except BadReport:
        raise
    except DefusedXmlException:
        raise BadReport("The report declares a document type, which JUnit XML does not.") from None
    except ParseError as error:
        raise BadReport(f"The report is not XML, at line {error.position[0]}.") from None
    except (LookupError, ValueError):
        raise BadReport("The report is in an encoding that cannot be read.") from None
    return list(cases.values())


def _cases(files: list[bytes]) -> Iterator[Case]:
    elements = 0
    for file in files:
        parents: list[Element] = []
        for event, element in iterparse(io.BytesIO(file), ("start", "end"), forbid_dtd=True):
            if event == "end":
                parents.pop()
                if element.tag == "testcase":
                    yield Case(_name(element, parents), *_outcome(element))
                    element.clear()
                continue
            if not parents and element.tag not in ("testsuites", "testsuite"):
                raise BadReport("The report is XML, but not JUnit's: it has no test suite.")
            parents.append(element)
            elements += 1
            if elements > MAX_ELEMENTS or len(parents) > MAX_DEPTH:
                raise BadReport("The report has too many elements, or nests them too deeply.")


def _name(case: Element, parents: list[Element]) -> str:
    group, name = _attribute(case, "classname"), _attribute(case, "name")
    if group == "test":
        # Node gives every case this class, and says which `describe` it is in by nesting.
        suites = [_attribute(each, "name") for each in parents if each.tag == "testsuite"]
        group = ".".join([group, *suites])
    # jest-junit repeats the name as the class.
    parts = [name] if group == name else [group, name]
    return ".".join(filter(None, parts))[:MAX_NAME_CHARS] or "unnamed"


def _attribute(element: Element, key: str) -> str:
    return element.get(key, "")[:MAX_NAME_CHARS].strip()


def _outcome(case: Element) -> tuple[Outcome, str]:
    for tag, outcome in _OUTCOMES.items():
        if (child := case.find(tag)) is not None:
            return outcome, _message(child)
    return "passed", ""


def _message(child: Element) -> str:
    """The summary and the trace. A long one keeps both ends, since the cause may be at either."""
    summary, trace = child.get("message", "").strip(), (child.text or "").strip()
    text = trace if trace.startswith(summary) else f"{summary}\n\n{trace}".strip()
    half = MAX_MESSAGE_CHARS // 2 - 2
    return text if len(text) <= MAX_MESSAGE_CHARS else f"{text[:half]}\n…\n{text[-half:]}"
