import pytest
from django.urls import reverse

from proxy.models import Upstream
from tests.assessments.outbox.receivers import http_receiver
from tests.support.browser import assert_accessible, press, sign_in_as

pytestmark = pytest.mark.browser


def test_a_cloud_is_tested_and_then_saved_with_enter(page, live_server, admin):
    sign_in_as(page, live_server, admin)
    page.goto(live_server.url + reverse("admin:proxy_upstream_add"))
    with http_receiver() as cloud:
        cloud.answer(200, {"content": []})
        page.locator("#id_name").fill("Our Bedrock")
        page.locator("#id_service").select_option("bedrock")
        page.locator("#id_kind").select_option("anthropic")
        page.get_by_label("Base URL").fill(cloud.url)
        page.get_by_label("API key").fill("sample-key")
        page.get_by_label("Region").fill("eu-west-1")
        page.get_by_label("Model to try").fill("claude-opus-5-5")
        press(page, "Test connection")
    assert "Connected: claude-opus-5-5 answered." in page.inner_text("body")
    assert not Upstream.objects.exists()
    assert_accessible(page)

    with page.expect_navigation():
        page.get_by_label("Region").press("Enter")
    assert Upstream.objects.get().api_key == "sample-key"
