"""Which tests count, and how a run did on them. Needs no database."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from assessments.lib.junit import Case

OTHER = "Other checks"
PASSED = "passed"
# A test that counts and is not in the report.
MISSING = "missing"


def counted(starter: Sequence[Case], solution: Sequence[Case] | None) -> list[str]:
    """The names of the tests that the reference solution's run reported and did not skip.

    Without a solution they are the starter's, less errors: a file that could not be imported is
    reported as one.
    """
    if solution is None:
        return [case.name for case in starter if case.outcome in (PASSED, "failed")]
    return [case.name for case in solution if case.outcome != "skipped"]


def graded(names: Sequence[str], cases: Iterable[Case]) -> list[tuple[str, str, str]]:
    """The name, outcome and message of each test that counts. Other tests are dropped."""
    reported = {case.name: case for case in cases}
    return [reported.get(name) or (name, MISSING, "") for name in names]


def passing(tests: Iterable[tuple[str, str, str]]) -> str:
    return "".join("1" if outcome == PASSED else "0" for _, outcome, _ in tests)


def by_requirement(
    names: Sequence[str], requirements: Iterable[Mapping[str, Any]]
) -> dict[str, list[str]]:
    """Each requirement's tests. A test may serve several; those that serve none come last."""
    groups = {
        requirement["name"]: [
            name for name in names if any(fnmatchcase(name, glob) for glob in requirement["tests"])
        ]
        for requirement in requirements
    }
    claimed = {name for group in groups.values() for name in group}
    if rest := [name for name in names if name not in claimed]:
        groups.setdefault(OTHER, []).extend(rest)
    return groups


def trial_problem(
    starter: Sequence[Case],
    solution: Sequence[Case] | None,
    requirements: Iterable[Mapping[str, Any]] = (),
) -> str:
    """Why the checks cannot tell good work from none, or an empty string."""
    if solution is None:
        return "There is no solution/, so nothing shows that the checks can be passed."
    names = counted(starter, solution)
    if not names:
        return "The solution's run reported no tests."
    if failing := [name for name, outcome, _ in graded(names, solution) if outcome != PASSED]:
        return f"The solution does not pass {len(failing)} of {len(names)}, such as {failing[0]}."
    if all(outcome == PASSED for _, outcome, _ in graded(names, starter)):
        return "The starter already passes every check."
    for requirement, tests in by_requirement(names, requirements).items():
        if not tests:
            return f"No test matches the requirement “{requirement}”."
    return ""
