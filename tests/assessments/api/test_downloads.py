import re
from uuid import UUID

import pytest


@pytest.mark.django_db
def test_every_route_accepts_a_request_for_the_type_that_it_promises(client):
    paths = client.get("/api/v1/schema/").json()["paths"]
    promised = [
        (re.sub(r"\{\w+\}", str(UUID(int=1)), route), media_type)
        for route, methods in paths.items()
        for media_type in methods.get("get", {})
        .get("responses", {})
        .get("200", {})
        .get("content", ())
        if media_type != "application/json"
    ]
    assert len(promised) > 5
    # The type is negotiated before the token is read, so a refused type would give 406.
    statuses = {path: client.get(path, HTTP_ACCEPT=type_).status_code for path, type_ in promised}
    assert statuses == dict.fromkeys(statuses, 401)
