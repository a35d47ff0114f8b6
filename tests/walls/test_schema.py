"""Requests generated from the OpenAPI schema, fitting it or not, never end in a server error."""

import re
from collections import Counter

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from assessments import audit
from assessments.checks import runners
from assessments.snapshots.uploads import MEDIA_TYPE
from assessments.team.tokens import issue_token
from tests.support.isolation import rerun_isolated

pytestmark = [pytest.mark.slow, pytest.mark.django_db]

EXAMPLES = 25


def test_no_request_ends_in_a_server_error(request, caplog):
    if rerun_isolated(request):
        return
    # Not a test dependency of the default run.
    import schemathesis

    schemathesis.serializer.alias(MEDIA_TYPE, "application/octet-stream")
    world, admin = map(request.getfixturevalue, ("world", "admin"))
    token = issue_token(admin, audit.SYSTEM)
    runner_token = runners.issue_token("schema", audit.SYSTEM)
    schema = schemathesis.openapi.from_wsgi(
        "/api/v1/schema/", WSGIHandler(), headers={"Host": "localhost"}
    )
    schema.config.generation.update(with_security_parameters=False)
    statuses, faults = Counter(), {}

    def send(case, on_real_rows):
        if on_real_rows:
            use_real_rows(case, world)
        point_at_the_mock(case.body, world.upstream.base_url)
        bearer = world.candidate.key if case.path.startswith("/api/v1/me/") else token
        if case.path.startswith("/api/v1/runner/"):
            bearer = runner_token
        caplog.clear()
        with transaction.atomic():
            status = case.call(headers={"Authorization": f"Bearer {bearer}"}).status_code
            transaction.set_rollback(True)
        statuses[status] += 1
        crashed = any(record.exc_info for record in caplog.records)
        if status == 500 or crashed:
            sent = f"{case.path_parameters} {case.query} {case.body!r:.500}"
            faults.setdefault(case.operation.label, f"{sent}\n{caplog.text[-1500:]}")

    for found in schema.get_all_operations():
        operation = found.ok()
        for mode in schemathesis.GenerationMode:
            try_each(operation.as_strategy(generation_mode=mode), send)

    assert not faults, "\n\n".join(f"{label}: {fault}" for label, fault in faults.items())
    # Being turned away at the door would prove nothing.
    assert not statuses[401], statuses
    assert min(statuses[200], statuses[201], statuses[400]) > EXAMPLES, statuses


def try_each(cases, send):
    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(st.none() | cases, st.integers(0, 9))
    def run(case, tenth):
        # None keeps Hypothesis content where an operation has no input to get wrong.
        if case:
            send(case, on_real_rows=tenth < 9)

    run()


def use_real_rows(case, world):
    """Random ids and names would stop at the first look-up."""
    route = re.sub(r"\{(\w+)\}", r"<\1>", case.path).removeprefix("/")
    parts = zip(route.split("/"), world.address(route)[1:].split("/"), strict=True)
    case.path_parameters = {name[1:-1]: value for name, value in parts if name.startswith("<")}
    names = {
        "assessment": world.assessment.slug,
        "upstream": world.upstream.name,
        "upstreams": [world.upstream.name],
        "ids": [str(world.candidate.pk)],
        "turn_id": str(world.rows["turn_id"]),
    }
    if isinstance(case.body, dict):
        for name in names.keys() & case.body.keys():
            if type(case.body[name]) is type(names[name]):
                case.body[name] = names[name]


def point_at_the_mock(body, url):
    """Hermes looks up or calls these addresses, so none may be a generated one."""
    if isinstance(body, dict):
        addresses = ("url", "base_url", "starter_url", "api_base_url", "auth_base_url")
        body |= {name: url for name in addresses if isinstance(body.get(name), str)}
