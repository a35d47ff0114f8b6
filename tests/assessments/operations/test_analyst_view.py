import pytest
from django.core.management import call_command
from django.db import connection, models

from assessments.enrollment import lifecycle
from assessments.operations.analyst_view import view_lifted
from proxy.models import Exchange
from tests.support.recording import record_chat


def view_rows():
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM hermes_exchanges")
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def test_the_view_has_a_row_for_each_exchange_and_no_reply_or_secret(candidate):
    prompt = "Deploy with ghp_" + "a1" * 18
    record_chat(candidate, prompt, "A private answer.", headers={"user-agent": "aider/1"})

    [row] = view_rows()

    assert row["preview"] == "Deploy with [redacted: token]"
    assert (row["candidate"], row["assessment"]) == ("Ada Quillfeather", "limiter")
    assert (row["tool"], row["model"], row["status"]) == ("aider", "gpt-4o", 200)
    assert (row["input_tokens"], row["output_tokens"], float(row["cost_usd"])) == (1200, 300, 0.006)
    assert "private answer" not in str(row)


def test_a_withdrawal_hides_the_rows(candidate, other_candidate):
    record_chat(candidate, "Mine")
    record_chat(other_candidate, "Theirs")
    lifecycle.withdraw(candidate)
    assert [row["preview"] for row in view_rows()] == ["Theirs"]


@pytest.mark.django_db(transaction=True)
def test_a_column_under_the_view_can_be_changed_and_readers_keep_their_grant(candidate):
    record_chat(candidate, "Hello")
    on_postgres = connection.vendor == "postgresql"
    if on_postgres:
        connection.cursor().execute('CREATE ROLE "An analyst"')
        connection.cursor().execute('GRANT SELECT ON hermes_exchanges TO "An analyst"')
    old, wider = Exchange._meta.get_field("tool"), models.CharField(max_length=150)
    wider.set_attributes_from_name("tool")
    wider.model = Exchange

    for change in ((old, wider), (wider, old)):
        with view_lifted(connection), connection.schema_editor() as editor:
            editor.alter_field(Exchange, *change)

    assert len(view_rows()) == 1
    if on_postgres:
        allowed = "SELECT has_table_privilege('An analyst', 'hermes_exchanges', 'SELECT')"
        assert connection.cursor().execute(allowed).fetchone() == (True,)


@pytest.mark.django_db(transaction=True)
def test_migrating_brings_back_a_view_that_was_dropped():
    connection.cursor().execute("DROP VIEW hermes_exchanges")
    call_command("migrate", verbosity=0, skip_checks=True)
    assert view_rows() == []
