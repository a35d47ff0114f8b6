from django.urls import reverse

from assessments.outbox.events import admin_url


def test_a_notice_links_to_the_candidates_page(candidate, settings):
    page = reverse("admin:assessments_enrollment_change", args=[candidate.pk])
    assert admin_url(candidate) == settings.PUBLIC_URL + page
