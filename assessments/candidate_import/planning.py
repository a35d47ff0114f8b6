"""What importing a list of people would do."""

from collections.abc import Sequence
from dataclasses import dataclass

from assessments.candidate_import.candidate_list import MAX_NAMES_SHOWN, Person
from assessments.enrollment.enrol import address_hash, enrolled_addresses
from assessments.lib.formatting import first_few
from assessments.models.assessment import Assessment


@dataclass(frozen=True)
class Plan:
    new: list[Person]
    already_enrolled: list[Person]
    #: What the admin should know about how the list meets those who are enrolled.
    notes: list[str]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """As `enrol_many` takes them."""
        return [(person.name, person.email) for person in self.new]


def plan_import(assessment: Assessment, people: Sequence[Person]) -> Plan:
    known = enrolled_addresses(assessment)
    enrolled = list(assessment.enrollments.values_list("name", "former_addresses"))
    former = {digest for _, digests in enrolled for digest in digests}
    names = {name.casefold() for name, _ in enrolled}
    unknown = [person for person in people if person.email not in known]
    corrected = [person for person in unknown if former and address_hash(person.email) in former]
    left_out = known | {person.email for person in corrected}
    new = [person for person in unknown if person.email not in left_out]
    notes = []
    if corrected:
        notes.append(
            f"Already enrolled, under an address that was corrected since: {_listed(corrected)}. "
            "If one is really someone else, enrol them singly."
        )
    if namesakes := [person for person in new if person.name.casefold() in names]:
        notes.append(
            f"Taken as new, though someone of the same name is enrolled: {_listed(namesakes)}. "
            "If it is the same person, correct the address on their page instead."
        )
    return Plan(new, [person for person in people if person.email in left_out], notes)


def _listed(people: Sequence[Person]) -> str:
    return first_few([f"{each.name} <{each.email}>" for each in people], MAX_NAMES_SHOWN)
