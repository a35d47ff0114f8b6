"""A blind reviewer walks every route, with the candidate's identity in every kind of text."""

import pytest

from tests.walls.test_routes import Caller, showing
from tests.walls.world import EMAIL, NAME, WORDS, World

# The login and the host are given away once, and then stand where no pattern would look.
SHELL = (
    "drwxr-xr-x@ 5 zebedee  staff  160 Mar  3 10:12 . "
    "zebedee@tower9 app % /tmp/pytest-of-zebedee/ Adas-MacBook-Pro.local owner zebedee of tower9"
)
TELLS = ("quillfeather", EMAIL, "zebedee", "tower9", "adas-macbook")


@pytest.mark.usefixtures("within_one_transaction")
def test_no_route_shows_who_it_is(assessment, admin, reviewer, provider):
    world = World(assessment, admin, reviewer, provider, f"{WORDS} by {NAME}, {EMAIL}, {SHELL},")
    world.candidate.account.exchanges.update(tool="quillfeather-cli", model="quillfeather")
    world.candidate.summary.tools = world.candidate.summary.model_names = ["quillfeather-cli"]
    world.candidate.summary.save()
    caller = Caller(world, user=reviewer)
    session = "admin/review/<enrollment_id>/report/"
    assert all(tell in caller.call(session, "GET").text for tell in TELLS)

    assessment.blind_review = True
    assessment.save()
    assert "lantern" in caller.call(session, "GET").text
    assert not showing(caller, *TELLS, world.candidate.external_id)
