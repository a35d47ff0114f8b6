from assessments.enrollment import invitations, outages
from assessments.lib.task_queue import periodic
from assessments.operations import alarms
from assessments.outbox import expiry, smtp, webhooks


@periodic("hermes.outbox.mail", every=5)
def send_mail() -> None:
    smtp.send_due_mail()


@periodic("hermes.outbox.webhooks", every=5)
def send_webhooks() -> None:
    webhooks.send_due_deliveries()


@periodic("hermes.outbox.remind", every=300)
def remind() -> None:
    invitations.send_reminders()


@periodic("hermes.outbox.warn", every=15)
def warn() -> None:
    alarms.mail_warnings()


@periodic("hermes.outbox.expire", every=3600)
def expire() -> None:
    expiry.delete_old_rows()


@periodic("hermes.records.uptime", every=outages.HEARTBEAT_SECONDS)
def note_uptime() -> None:
    outages.note_heartbeat()
