from assessments.enrollment.notice import notice_for
from assessments.lib.markup import render_markdown
from assessments.models.llm import ModelRole
from assessments.models.organisation import Organisation
from proxy.models import Upstream


def test_it_says_what_tools_send_and_who_receives_it(assessment):
    Organisation.objects.create(pk=1, name="Sample Ltd", contact_email="jobs@example.com")
    text = notice_for(assessment).text
    for fact in ("files", "output of commands", "login name", "paths", "Cursor", "180 days"):
        assert fact in text
    for party in ("Sample Ltd", "jobs@example.com", "sample (provider.invalid)"):
        assert party in text
    assert "No model analyses" in text


def test_it_follows_the_assessments_settings(assessment):
    analyst = Upstream.objects.create(name="analyst", kind="openai", base_url="http://a.invalid")
    ModelRole.objects.create(role="summary", upstream=analyst, model="m")
    assessment.model_analysis, assessment.allow_unrecorded = True, False
    assessment.retention_days, assessment.minimum_retention_days = 40, 30
    text = notice_for(assessment).text

    assert "analyst (a.invalid)" in text
    assert "erased **40 days** after" in text
    assert "at least **30 days**" in text
    assert "unrecorded" not in text


def test_an_admins_words_stay_text(assessment):
    assessment.title = "[win](https://example.com) <b>\n# now"
    html = render_markdown(notice_for(assessment).text)
    assert "[win](https://example.com) &lt;b&gt; # now" in html
