"""A rubric's criteria, and those that a new assessment starts with."""

from collections.abc import Container, Mapping
from typing import Any, NotRequired, TypedDict

from django.utils.text import slugify

RESULT, PROCESS = "result", "process"
MAX_CRITERIA = 20


class Criterion(TypedDict):
    key: str
    name: str
    weak: str
    adequate: str
    strong: str
    about: NotRequired[str]


def key_for(name: str) -> str:
    return slugify(name)[:40] or "criterion"


def free_key(wanted: str, taken: Container[str]) -> str:
    key, number = wanted, 1
    while key in taken:
        number += 1
        key = f"{wanted}-{number}"
    return key


def about(criterion: Mapping[str, Any]) -> str:
    """Whether it is about the result or the process. A rubric that does not say has one result."""
    return str(criterion.get("about") or (RESULT if criterion["key"] == RESULT else PROCESS))


def default_rubric() -> list[Criterion]:
    return [
        {
            "key": "framing",
            "name": "Framing",
            "weak": "Hands over the brief with no thinking of their own, then or later.",
            "adequate": "Tells the model the goal and what limits the solution.",
            "strong": "Settles what the brief leaves open, and says what finished means.",
        },
        {
            "key": "steering",
            "name": "Steering",
            "weak": "Asks again for a fix without giving anything new.",
            "adequate": "Gives the model the error or the failing case.",
            "strong": "Forms an idea of the cause, tests it, and changes approach when needed.",
        },
        {
            "key": "scrutiny",
            "name": "Scrutiny",
            "weak": "Lets a mistake stand that was there to see.",
            "adequate": "Notices the plain faults in what the model wrote.",
            "strong": "Turns down output that looks right but is not, and says why.",
        },
        {
            "key": "verification",
            "name": "Verification",
            "weak": "Carries on past failing checks.",
            "adequate": "Checks that the usual case works.",
            "strong": "Goes looking for boundaries and ways to fail.",
        },
        {
            "key": "ownership",
            "name": "Ownership",
            "weak": "Describes the solution as something it is not.",
            "adequate": "Can say why the solution is the way it is.",
            "strong": "Points out what was traded away and what is still missing.",
        },
        {
            "key": "result",
            "name": "Result",
            "weak": "Leaves parts of the brief unmet.",
            "adequate": "Does what the brief asks.",
            "strong": "Does what the brief asks, in little code that is easy to change.",
        },
    ]
