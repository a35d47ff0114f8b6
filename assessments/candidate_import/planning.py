"""What importing a list of people would do."""

from collections.abc import Sequence
from dataclasses import dataclass

from assessments.candidate_import.candidate_list import Person
from assessments.enrollment.enrol import enrolled_addresses
from assessments.models.assessment import Assessment


@dataclass(frozen=True)
class Plan:
    new: list[Person]
    already_enrolled: list[Person]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """As `enrol_many` takes them."""
        return [(person.name, person.email) for person in self.new]


def plan_import(assessment: Assessment, people: Sequence[Person]) -> Plan:
    known = enrolled_addresses(assessment)
    return Plan(
        [person for person in people if person.email not in known],
        [person for person in people if person.email in known],
    )
