from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from assessments.models.integrations import ApplicationEvent, ApplicationNote, Integration
from tests.support.cast import api_for
from tests.support.stand_ins import Ashby, Greenhouse

EVERY_SYSTEM = [Greenhouse, Ashby]


@pytest.fixture
def api(admin):
    return api_for(admin)


@pytest.fixture(params=EVERY_SYSTEM)
def unconnected(request, settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = settings.MAIL_ENABLED = True
    with request.param() as system:

        def deliver(webhook):
            path, client = urlsplit(system.webhook_url).path, Client(enforce_csrf_checks=True)
            sent = {"content_type": "application/json", "headers": webhook.headers}
            return client.post(path, webhook.body, **sent).status_code

        system.deliver = deliver
        yield system


@pytest.fixture
def ats(unconnected, api, assessment):
    made = api.post("/api/v1/integrations/", unconnected.settings(assessment.slug)).json()
    unconnected.webhook_url, unconnected.id = made["webhook_url"], made["id"]
    return unconnected


@pytest.fixture
def ada(ats):
    return ats.apply("Ada Quillfeather", "ada@example.com")


@pytest.fixture
def sweep(db):
    """Runs the worker's sweep. With `later`, every wait has passed."""
    from assessments.integrations.sending import send_due

    def run(*, later=False):
        if later:
            Integration.objects.update(paused_until=None)
            for model in (ApplicationEvent, ApplicationNote):
                model.objects.update(due_at=timezone.now())
        send_due()

    return run
