"""Every route and method, against every role."""

import io
import re
import zipfile
from dataclasses import dataclass

import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.models.enrollment import Enrollment
from assessments.team.tokens import issue_token
from tests.support.routes import all_routes
from tests.walls.expectations import EVERYONE, EXPECTED, REVIEWERS, admitted_to
from tests.walls.world import CONFIDED, EMAIL, link_token

pytestmark = pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")

_SIGN_IN_OR_FRONT_PAGE = re.compile(r"/(accounts|admin)/login/|/admin/$")
_WRITE = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "(assessments|proxy)_(?!auditentry)')


def calls():
    for written, view in all_routes():
        route = re.sub(r"(?<!\?P)<\w+:", "<", written)
        api = getattr(view, "cls", None)
        offered = getattr(view, "actions", None) or dir(api) if api else ("get", "post")
        for method in ("get", "post", "put", "patch", "delete"):
            if method in offered and (not api or method in api.http_method_names):
                yield route, method.upper()


@dataclass
class Reply:
    status: int
    turned_away: bool
    text: str
    wrote: bool


class Caller:
    """Presents all that they hold: a session, a bearer token and a link."""

    def __init__(self, world, *, user=None, enrollment=None):
        self.world, self.link, bearer = world, "made-up", ""
        if user:
            self.link = bearer = issue_token(user, audit.SYSTEM)
        if enrollment:
            self.link, bearer = link_token(enrollment), enrollment.key
        headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}
        self.client = Client(headers=headers, raise_request_exception=False)
        if user:
            self.client.force_login(user)
            TOTP.activate(user, generate_totp_secret())
            RecoveryCodes.activate(user)
        self.cookies = self.client.cookies.output(header="", sep=";")

    def call(self, route, method):
        """Leaves the database and the caller's cookies as they were."""
        statements = []

        def note(execute, sql, *arguments):
            statements.append(sql)
            return execute(sql, *arguments)

        address = self.world.address(route, self.link)
        query = self.world.query(route)
        body = "{}" if address.startswith("/api/") and method != "GET" else ""
        self.client.cookies.clear()
        self.client.cookies.load(self.cookies)
        with transaction.atomic():
            with connection.execute_wrapper(note):
                reply = self.client.generic(method, address + query, body, "application/json")
                content = b"".join(reply)
            transaction.set_rollback(True)
        sent_back = _SIGN_IN_OR_FRONT_PAGE.match(reply.get("Location", ""))
        return Reply(
            reply.status_code,
            reply.status_code in (401, 403, 404, 410) or bool(sent_back),
            f"{reply.headers} {unzipped(content).decode(errors='replace')}".lower(),
            any(map(_WRITE.match, statements)),
        )


def unzipped(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b" ".join(map(archive.read, archive.namelist()))


def test_every_route_has_an_expectation_and_every_expectation_a_route():
    offered = set(calls())
    assert not [call for call in sorted(offered) if admitted_to(*call) is None]
    named = {name for route, method in offered for name in (route, f"{method} {route}")}
    assert not EXPECTED.keys() - named


@pytest.mark.parametrize("role", sorted(EVERYONE))
def test_a_role_gets_in_only_where_it_should(role, world, admin, reviewer, outsider):
    user = {"admin": admin, "reviewer": reviewer, "unassigned reviewer": outsider}.get(role)
    enrollment = {"candidate": world.candidate, "other candidate": world.other}.get(role)
    caller = Caller(world, user=user, enrollment=enrollment)
    hidden, faults = hidden_from(role, world), []
    for route, method in calls():
        reply, call = caller.call(route, method), f"{method} /{route}"
        welcome = role in (admitted_to(route, method) or ())
        if reply.status == 500 or (reply.status != 405 and reply.turned_away == welcome):
            faults.append(f"{call} gave {reply.status}")
        if reply.wrote and not welcome:
            faults.append(f"{call} wrote to the database")
        faults += [f"{call} shows {each}" for each in hidden if each.lower() in reply.text]
    assert not faults, "\n".join(faults)


def hidden_from(role, world):
    hidden = [world.upstream.api_key, world.candidate.key]
    if role not in ("candidate", "admin"):
        hidden += [link_token(world.candidate), CONFIDED]
    if role not in {"candidate", *REVIEWERS}:
        hidden += ["lantern", "quillfeather", EMAIL]
    if role not in {"other candidate", *REVIEWERS}:
        hidden += ["compass", "marlowe"]
    return hidden


def showing(caller, *needles):
    """The routes that show any of these. The rest of the matrix has turned reviewers away."""
    found = set()
    for route, method in calls():
        if "reviewer" in (admitted_to(route, method) or ()):
            reply = caller.call(route, method)
            assert reply.status != 500, f"{method} /{route}"
            found |= {f"{method} {route}" for needle in needles if needle.lower() in reply.text}
    return found


def test_the_search_for_leaks_finds_what_a_reviewer_may_read(world, reviewer):
    assert showing(Caller(world, user=reviewer), "lantern") >= {
        "GET admin/review/<enrollment_id>/",
        "GET admin/review/<enrollment_id>/submission/diff/",
        "GET admin/review/<enrollment_id>/insights/",
        "GET admin/cohorts/<slug>/search/",
        "GET admin/cohorts/<slug>/ask/",
        "GET admin/judge/<judgement_id>/",
        "GET admin/judge/<judgement_id>/<left>/<right>/",
        "GET api/v1/exchanges/<id>/request/",
        "GET api/v1/judgements/<id>/comparisons/",
    }


@pytest.mark.parametrize("step", ["withdrawn", "restricted"])
def test_nothing_of_a_candidate_who_stepped_back_reaches_a_reviewer(world, reviewer, step):
    if step == "withdrawn":
        lifecycle.withdraw(world.candidate)
    else:
        Enrollment.objects.filter(pk=world.candidate.pk).update(restricted_at=timezone.now())
    assert not showing(Caller(world, user=reviewer), "lantern", "quillfeather", EMAIL)
