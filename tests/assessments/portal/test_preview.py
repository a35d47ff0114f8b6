from assessments.models.enrollment import Enrollment
from tests.support.cast import pages_for


def test_an_admin_sees_each_stage_and_nothing_is_saved(admin, assessment):
    stages = {"": "What is recorded", "setting_up": "hermes_setup.py", "working": "token bucket"}
    for stage, words in stages.items():
        assert words in pages_for(admin).get("/admin/preview/limiter/", {"stage": stage}).text
    assert not Enrollment.objects.exists()


def test_only_admins_can_preview(client, reviewer):
    assert client.get("/admin/preview/limiter/").status_code == 302
    assert pages_for(reviewer).get("/admin/preview/limiter/").status_code == 403
