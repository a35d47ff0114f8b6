import io

import pytest
from django.core.management import CommandError, call_command

from assessments import audit
from assessments.enrollment.adjustments import edit
from assessments.models.enrollment import Enrollment
from hermes import cli

ROWS = "First name;Last name;E-mail\nAda;Sample;ada@example.com\nBo;Sample;BO@example.com\n"


@pytest.fixture
def run(tmp_path, assessment):
    def command(text, *options, slug="limiter"):
        path, printed = tmp_path / "list.csv", io.StringIO()
        if text is not None:
            path.write_text(text)
        call_command("import_candidates", path, "--assessment", slug, *options, stdout=printed)
        return printed.getvalue()

    return command


def test_a_dry_run_lists_and_importing_twice_adds_nobody_twice(run):
    assert "Bo Sample <bo@example.com>" in run(ROWS, "--dry-run")
    assert not Enrollment.objects.exists()
    assert "Enrolled 2 in limiter; 0 already" in run(ROWS)
    assert "Enrolled 1 in limiter; 2 already" in run(ROWS + "Cy;Sample;cy@example.com\n")
    assert Enrollment.objects.count() == 3


@pytest.mark.parametrize(
    ("text", "slug", "cause"),
    [
        (ROWS + "Cy;Sample;cy@@example\n", "limiter", "Row 4, column C"),
        (ROWS, "other", "no assessment 'other'. There are: limiter"),
        (None, "limiter", "No such file"),
        ("", "limiter", "no email addresses"),
    ],
)
def test_a_refusal_names_its_cause_and_imports_nobody(run, text, slug, cause):
    with pytest.raises(CommandError, match=cause):
        run(text, slug=slug)
    assert not Enrollment.objects.exists()


def test_a_corrected_address_does_not_come_back_as_a_new_person(run):
    run(ROWS)
    edit(Enrollment.objects.get(name="Bo Sample"), {"email": "bo@example.org"}, audit.SYSTEM)
    printed = run(ROWS.replace("ada@", "ada.sample@"), "--dry-run")
    assert "corrected since: Bo Sample <bo@example.com>" in printed
    assert "same name is enrolled: Ada Sample <ada.sample@example.com>" in printed
    assert "Would enrol 1 in limiter; 1 already" in printed


def test_a_terminal_that_knows_only_ascii_is_no_reason_to_stop(assessment, tmp_path, monkeypatch):
    (file := tmp_path / "list.csv").write_bytes(ROWS.encode())
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    monkeypatch.setattr("sys.argv", ["hermes", "import_candidates", file, "--assessment=limiter"])
    monkeypatch.setattr(cli, "run", lambda arguments: call_command(*arguments))
    cli.main()
    assert b"Enrolled 2 in limiter" in terminal.buffer.getvalue()
