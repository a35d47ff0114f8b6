import re
import threading
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.test import Client

from assessments.enrollment.links import portal_url
from assessments.models.forms import SentForm
from assessments.models.outbox import Webhook
from tests.support.cast import pages_for
from tests.support.forms import Form

LIST = "/admin/assessments/enrollment/"


def extension(admin, candidate):
    page = pages_for(admin).get(f"{LIST}{candidate.pk}/change/")
    return Form(page.client.get(page.wsgi_request.path, {"action": "extend"}), "minutes")


def test_a_second_click_adds_no_time_and_a_new_page_does(admin, candidate):
    form = extension(admin, candidate)
    for _ in range(2):
        assert "Time extended for 1 candidate" in form.send(minutes=30, confirmed="").text
    extension(admin, candidate).send(minutes=30, confirmed="")
    candidate.refresh_from_db()
    assert candidate.extra_minutes == 60


def test_clicks_at_the_same_moment_act_once(transactional_db, admin, candidate):
    form, statuses = extension(admin, candidate), []

    def click():
        browser = Client()
        browser.cookies.update(form.client.cookies)
        given = form.fields | {"minutes": 30, "confirmed": ""}
        statuses.append(browser.post(form.action, given).status_code)
        connection.close()

    threads = [threading.Thread(target=click) for _ in range(3)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    candidate.refresh_from_db()
    assert (candidate.extra_minutes, statuses) == (30, [302] * 3)


def test_a_reloaded_secret_is_the_same_and_is_not_stored_readably(admin):
    form = Form(pages_for(admin).get("/admin/assessments/webhook/add/"), "url")
    pages = [form.send(url="https://hooks.example.com/").text for _ in range(2)]
    secret = Webhook.objects.get().secret
    assert all(secret in page for page in pages)
    assert secret.encode() not in bytes(SentForm.objects.get().answer)


def test_a_candidate_gets_the_same_key_twice(invited):
    form = Form(Client().get(portal_url(invited)), "consent")
    first, second = (re.search(r"hk-\w{48}", form.send(agree="on").text)[0] for _ in range(2))
    assert first == second


def test_a_candidate_gets_the_receipt_of_an_erasure_twice(transactional_db, candidate):
    form = Form(Client().get(portal_url(candidate) + "erase/"), "erase")
    first, second = form.send(), form.send()
    assert (second.status_code, second.text) == (200, first.text)
    assert candidate.erasure_receipts.count() == 1


def test_every_form_that_posts_can_be_told_from_its_repeat():
    forms = [
        (path.name, form)
        for path in Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html")
        for form in re.findall(r'<form[^>]*method="post".*?</form>', path.read_text(), re.DOTALL)
    ]
    # The same diff twice is one version, and a submission must not wait on another write.
    # A comment is sent by a script, which adds the field.
    marked = re.compile(r'csrf_token|{% once|name="diff"|class="[^"]*composer')
    assert len(forms) > 30
    assert [name for name, form in forms if not marked.search(form)] == []
