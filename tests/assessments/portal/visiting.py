"""Using a candidate's pages in-process, as a browser without scripts or cookies would."""

import re

from django.test import Client

from assessments.enrollment.links import portal_url


def visit(enrollment, place="", **query):
    return Client().get(portal_url(enrollment) + place, query, SERVER_NAME="localhost")


def form_ids(page):
    return re.findall(r'<form id="([\w-]+)"', page.text)


def fields_of(page, form_id):
    form = re.search(rf'<form id="{form_id}".*?</form>', page.text, re.DOTALL)[0]
    return dict(re.findall(r'<input[^>]* name="([^"]*)" value="([^"]*)"', form))


def post(enrollment, fields, place=""):
    client = Client(enforce_csrf_checks=True, SERVER_NAME="localhost")
    reply = client.post(portal_url(enrollment) + place, fields, follow=True)
    enrollment.refresh_from_db()
    return reply


def send(enrollment, form_id, **changes):
    return post(enrollment, fields_of(visit(enrollment), form_id) | changes)


def key_in(page):
    found = re.search(r"hk-\w{20,}", page.text)
    return found and found[0]
