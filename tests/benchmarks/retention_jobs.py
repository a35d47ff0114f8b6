"""Run by `hermes shell` inside the install that `test_retention.py` measures."""

import json
import time
import uuid
from contextlib import contextmanager
from copy import copy
from datetime import timedelta

from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import Max
from django.utils import timezone

from assessments.models.enrollment import Enrollment, Summary
from assessments.models.turn import Turn
from proxy.models import Body, Exchange


def make_due(template_id):
    """Give everyone who is only invited a copy of that session, long ago."""
    then = timezone.now() - timedelta(days=500)
    due = Enrollment.objects.filter(state="invited")
    ids = list(due.values_list("pk", flat=True))
    due.update(state="expired", invited_at=then, invitation_expires_at=then, consented_at=then)
    exchanges, bodies = (list(m.objects.filter(account=template_id)) for m in (Exchange, Body))
    turns = list(Turn.objects.filter(enrollment=template_id))
    stride = Body.objects.aggregate(last=Max("pk"))["last"]
    for number, owner in enumerate(ids, 1):
        new, shift = {exchange.pk: uuid.uuid4() for exchange in exchanges}, number * stride
        with transaction.atomic():
            Exchange.objects.bulk_create(
                _like(row, id=new[row.pk], account_id=owner, started_at=then) for row in exchanges
            )
            Body.objects.bulk_create(
                _like(
                    row,
                    id=row.pk + shift,
                    base_id=row.base_id and row.base_id + shift,
                    account_id=owner,
                    exchange_id=new[row.exchange_id],
                )
                for row in bodies
            )
            Turn.objects.bulk_create(
                _like(row, id=uuid.uuid4(), enrollment_id=owner, exchange_id=new[row.exchange_id])
                for row in turns
            )
            Summary.objects.create(pk=owner, exchanges=len(exchanges), last_exchange_at=then)


def _like(row, **changes):
    twin = copy(row)
    twin.__dict__.update(changes)
    return twin


def purge():
    with _timing_transactions() as held:
        call_command("purge")
    figures = {
        "transactions": len(held),
        "longest transaction s": max(seconds for seconds, _ in held),
        "most CPU in a transaction s": max(cpu for _, cpu in held),
        "CPU s": time.process_time(),
    }
    print("Figures:", json.dumps(figures))


@contextmanager
def _timing_transactions():
    """Seconds by the clock and of CPU, from having the lock to the end of the commit."""
    held, began, commit = [], [], connection.commit

    def watch(execute, sql, *rest):
        result = execute(sql, *rest)
        if sql.startswith("BEGIN"):
            began[:] = time.monotonic(), time.thread_time()
        return result

    def timed_commit():
        commit()
        held.append((time.monotonic() - began[0], time.thread_time() - began[1]))

    connection.commit = timed_commit
    with connection.execute_wrapper(watch):
        yield held
