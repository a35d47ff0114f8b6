from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from assessments.models.outbox import Delivery, Mail, Webhook


@pytest.mark.parametrize("by", ["schedule", "command"])
def test_old_log_rows_go_unless_they_are_part_of_a_hiring_record(work, invited, by):
    webhook = Webhook.objects.create(url="https://example.com/hook")
    for enrollment, days in ((None, 91), (None, 89), (invited, 91)):
        row = {"enrollment": enrollment, "created_at": timezone.now() - timedelta(days=days)}
        Mail.objects.create(**row)
        Delivery.objects.create(webhook=webhook, payload={}, **row)
    work("hermes.outbox.expire") if by == "schedule" else call_command("purge", stdout=StringIO())
    for log in (Mail, Delivery):
        left = {
            (row.enrollment, (timezone.now() - row.created_at).days) for row in log.objects.all()
        }
        assert left == {(None, 89), (invited, 91)}
