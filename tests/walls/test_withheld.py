"""Every route, between a request to take content out and the worker's carrying it out."""

import pytest

from assessments import audit
from assessments.models.retention import Scope
from assessments.privacy import erasure, inventory, requests
from assessments.privacy.remarks import rewrite_rows
from proxy.archive.passages import passage_finder
from tests.walls.test_routes import Caller, calls
from tests.walls.world import WORDS

pytestmark = pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")


def begin_erasing_content(candidate):
    """The hiring record outlives the content, so the words are taken out of that."""
    candidate.erasure_receipts.all().delete()
    erasure.begin(candidate, Scope.CONTENT, "admin", audit.SYSTEM)
    candidate.decision_note = ""
    candidate.save(update_fields=["decision_note"])
    for holding in inventory.RECORD:
        if holding.quoting:
            rewrite_rows(holding.rows([candidate.pk]), holding.quoting, passage_finder(WORDS))


def begin_removing(candidate):
    requests.ask_for_removal(candidate, WORDS)


@pytest.mark.parametrize("begin", [begin_removing, begin_erasing_content])
def test_no_route_shows_what_is_about_to_go(world, admin, begin):
    staff, candidate = Caller(world, user=admin), Caller(world, enrollment=world.candidate)
    begin(world.candidate)
    faults = []
    for route in (route for route, method in calls() if method == "GET"):
        reply = (candidate if route.startswith(("c/", "api/v1/me")) else staff).call(route, "GET")
        if reply.status == 500 or "lantern" in reply.text:
            faults.append(route)
    assert not faults
