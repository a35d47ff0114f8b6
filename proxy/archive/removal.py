"""Taking things out of the archive: one passage, or all that an account holds."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from proxy import accounts
from proxy.archive.body_rewriting import rewrite_bodies
from proxy.archive.pacing import delete_in_steps, paced
from proxy.archive.passages import passage_finder
from proxy.archive.persist import lock_account
from proxy.archive.rewriting import replace, rewrite
from proxy.connection import live
from proxy.encryption import UnreadableSecret
from proxy.models import Account, Body, Exchange, RemovedPassage, SetAsideEntry
from proxy.models.secrets import decrypt, encrypt

_WIPE_SECONDS = 5
# Emptying the log keeps writers out while it waits for readers, so it waits only this long.
_LOG_WAIT_MS = 200


@transaction.atomic
def keep_out(account_id: UUID, passage: str) -> bool:
    """Put a mark in place of a passage in whatever arrives from now on. False if erased."""
    if not lock_account(account_id):
        return False
    for row in RemovedPassage.objects.filter(account=account_id):
        with suppress(UnreadableSecret):
            if decrypt(row.passage_encrypted) == passage:
                return True
    RemovedPassage.objects.create(account_id=account_id, passage_encrypted=encrypt(passage))
    return True


def replace_passage(
    account_id: UUID, passage: str, on_found: Callable[[], object] = lambda: None
) -> set[UUID]:
    """Put a mark in place of a passage in all that is stored, and in whatever arrives later.

    Works in short transactions, and a repeat finishes what a crash left. `on_found` is called
    before anything changes. Returns the exchanges that changed, whose turns need deriving again.
    Raises `ValueError` for a passage that is too short or too long, and `DamagedBody`.
    """
    find = passage_finder(passage)
    if not keep_out(account_id, passage):
        return set()
    changed = rewrite_bodies(account_id, find, on_found)
    exchanges = Exchange.objects.filter(account=account_id)
    for id_, error, headers in paced(list(exchanges.values_list("pk", "error", "request_headers"))):
        if any(map(find, [error, *headers.values()])):
            on_found()
            kept = {name: replace(value, find(value)) for name, value in headers.items()}
            exchanges.filter(pk=id_).update(error=replace(error, find(error)), request_headers=kept)
            changed.add(id_)
    set_aside = SetAsideEntry.objects.filter(account=account_id)
    for id_ in paced(list(set_aside.values_list("pk", flat=True))):
        for header, body in set_aside.filter(pk=id_).values_list("header", "body"):
            old = bytes(header), bytes(body)
            new = rewrite(old[0], find), rewrite(old[1], find, in_pieces=True)
            if new != old:
                on_found()
                set_aside.filter(pk=id_).update(header=new[0], body=new[1])
    return changed


def forget_removed_passages(finished: QuerySet[Any]) -> None:
    """Drop the passages that cannot arrive again: the key has stopped and its calls are stored.

    `finished` gives the ids of the accounts whose holders can send nothing by any other route.
    """
    if not RemovedPassage.objects.exists() or live().backlog().entries:
        return
    stopped = ~Q(account__closed_reason="") | Q(account__deadline__lt=timezone.now())
    passages = RemovedPassage.objects.filter(stopped, account__in=finished)
    passages.exclude(account__exchanges__outcome=Exchange.Outcome.PENDING).delete()


def erase_account(account_id: UUID) -> int:
    """Erase an account's calls from the database and the journal, and refuse any that follow.

    Returns how many exchanges went. Safe to repeat, which is the remedy for `LiveUnavailable`.
    """
    # This waits for a transaction that is persisting, and every later one sees it.
    Account.objects.filter(pk=account_id, erased_at=None).update(
        erased_at=timezone.now(), key_hash=None
    )
    for model in (Body, SetAsideEntry, RemovedPassage):
        delete_in_steps(model.objects.filter(account=account_id))
    count = delete_in_steps(Exchange.objects.filter(account=account_id))
    accounts.forget(account_id)
    return count


def wipe_deleted() -> bool:
    """Make SQLite's log forget what was deleted or replaced. Call after the commit.

    False if a long read, such as a backup, is still using the log.
    """
    if connection.vendor != "sqlite":
        return True
    deadline = time.monotonic() + _WIPE_SECONDS
    with connection.cursor() as cursor:
        usual_wait = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute(f"PRAGMA busy_timeout = {_LOG_WAIT_MS}")
        try:
            while True:
                # This copies the log into the file while others go on writing.
                cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
                if not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return True
                if time.monotonic() > deadline:
                    return False
                time.sleep(_LOG_WAIT_MS / 1000)
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_wait}")
