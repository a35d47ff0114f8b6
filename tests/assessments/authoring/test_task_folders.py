import io
import os

import pytest
from django.core.management import CommandError, call_command

from assessments import audit
from assessments.authoring import editing, versions
from assessments.authoring.folder import as_tree, read_folder, read_zip
from assessments.lib.archives import read_archive
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.audit import AuditEntry
from assessments.models.task import TaskArchive, TaskVersion
from tests.support.cast import api_for, started
from tests.support.sandboxes import MANIFEST, TASK, write_task, zip_of

RUBRIC = '[[rubric]]\nname = "{}"\nweak = "w"\nadequate = "a"\nstrong = "s"\n'


@pytest.fixture
def import_task(db, tmp_path_factory):
    def run(changes=None, slug="limiter", folder=None):
        folder = folder or write_task(tmp_path_factory.mktemp("task"), changes)
        said = io.StringIO()
        call_command("import_task", folder, "--slug", slug, stdout=said)
        return said.getvalue()

    return run


def test_a_folder_becomes_an_assessment_whose_starter_holds_nothing_hidden(import_task):
    said = import_task({"starter/.pytest_cache/nodeids": "test_refund", "README.md": "Ours"})
    assert "now at version 1." in said
    assert "Choose its providers" in said
    made = Assessment.objects.get()
    assert (made.title, made.duration_minutes) == ("Settle up (sample)", 120)
    assert made.brief == TASK["brief.md"]
    assert set(read_archive(bytes(made.starter_archive.data)).files) == {"tab.py", "test_tab.py"}
    version = versions.latest(made)
    assert version.guide == TASK["guide.md"]
    assert version.requirements == [{"name": "Refunds", "tests": ["*refund*"]}]
    assert version.clarifications[0]["answer"] == "The largest remainder, then by name."
    assert versions.hidden_files(version).read("test_secret.py").startswith(b"from tab")


def test_only_the_manifest_and_the_brief_are_required(import_task):
    bare = dict.fromkeys(TASK) | {"task.toml": 'format = 1\ntitle = "T"', "brief.md": "Do it."}
    assert "which has no checks" in import_task(bare)


def test_an_export_reads_back_as_the_same_task(import_task, tmp_path):
    folder = write_task(tmp_path / "in", {"starter/run.sh": "x", "starter/logo": b"\0\xff\r\n"})
    (folder / "starter/run.sh").chmod(0o755)
    (folder / "starter/link").symlink_to("tab.py")
    import_task(folder=folder)
    call_command("export_task", "limiter", tmp_path / "out", stdout=io.StringIO())
    before, after = read_folder(folder), read_folder(tmp_path / "out")
    assert after.manifest.model_copy(update={"rubric": []}) == before.manifest
    for part in ("starter", "hidden", "solution"):
        assert getattr(after, part).hash == getattr(before, part).hash
    assert os.access(tmp_path / "out/starter/run.sh", os.X_OK)
    assert "Nothing has changed" in import_task(folder=tmp_path / "out")
    with pytest.raises(CommandError, match="not empty"):
        call_command("export_task", "limiter", tmp_path / "out")


def test_an_assessment_that_was_written_in_the_pages_exports_too(assessment, tmp_path):
    editing.set_starter(assessment, "s.zip", zip_of({"src/a.py": "a"}), audit.SYSTEM)
    call_command("export_task", "limiter", tmp_path / "out", stdout=io.StringIO())
    task = read_folder(tmp_path / "out")
    assert (task.brief, task.manifest.checks) == (assessment.brief, None)
    assert list(task.starter.files) == ["src/a.py"]
    assert not TaskVersion.objects.exists()


def test_a_candidate_stays_on_the_version_that_they_started_on(import_task, candidate, invited):
    written = candidate.assessment.brief
    import_task()
    second = started(Assessment.objects.get(), "Bo", "bo@example.com")
    assert "keep the version" in import_task({"brief.md": "Something else."})
    everyone = [candidate, second, invited]
    for each in everyone:
        each.refresh_from_db()
    assert [versions.version_for(each).number for each in everyone] == [1, 2, 3]
    assert list(map(versions.brief_for, everyone)) == [written, TASK["brief.md"], "Something else."]
    assert not versions.version_for(candidate).has_checks


def test_a_mended_test_reaches_only_versions_that_set_the_same_work(import_task):
    import_task()
    import_task({"hidden/test_secret.py": "mended"})
    import_task({"hidden/test_secret.py": "mended", "starter/tab.py": "other work"})
    assert [versions.mended(each).number for each in TaskVersion.objects.all()] == [2, 2, 3]
    assert TaskArchive.objects.count() == 5


def test_editing_the_brief_or_starter_makes_a_version_and_other_settings_do_not(import_task, admin):
    import_task()
    api = api_for(admin)
    as_a_browser_sends_it = TASK["brief.md"].strip() + "\r\n"
    api.patch("/api/v1/assessments/limiter/", {"brief": as_a_browser_sends_it}, format="json")
    api.patch("/api/v1/assessments/limiter/", {"blind_review": True}, format="json")
    assert TaskVersion.objects.count() == 1
    api.patch("/api/v1/assessments/limiter/", {"brief": "Edited."}, format="json")
    api.delete("/api/v1/assessments/limiter/starter/")
    first, second, third = TaskVersion.objects.all()
    assert (second.brief, second.starter_id) == ("Edited.", first.starter_id)
    assert (third.starter, third.hidden_id, third.command) == (None, first.hidden_id, first.command)


def test_a_copy_keeps_its_checks_when_the_original_is_deleted(import_task):
    import_task()
    original = Assessment.objects.get()
    copy = editing.copy_assessment(original, audit.SYSTEM)
    editing.delete_assessment(original, audit.SYSTEM)
    assert list(versions.hidden_files(versions.latest(copy)).files) == ["test_secret.py"]
    assert TaskArchive.objects.count() == 3


def test_a_criterion_keeps_its_key_while_it_keeps_its_name(import_task, assessment):
    assessment.rubric = [{"key": "c1", "name": "Tests"}, {"key": "design", "name": "Old"}]
    assessment.save()
    import_task({"task.toml": MANIFEST + RUBRIC.format("Design") + RUBRIC.format("Tests")})
    import_task()
    assert [each["key"] for each in Assessment.objects.get().rubric] == ["design-2", "c1"]


def toml(old, new):
    assert old in MANIFEST
    return {"task.toml": MANIFEST.replace(old, new)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task.toml": None}, "task.toml: it is missing"),
        ({"brief.md": " \n"}, "brief.md: it is empty"),
        ({"brief.md": "a\n£".encode("cp1252")}, "brief.md: line 2 is not UTF-8"),
        ({"guide.md": "a".encode("utf-16-le")}, "guide.md: it holds NUL"),
        ({"solution/tab.py": None, "solutions/tab.py": ""}, "solutions: Hermes looks for solution"),
        ({"hidden/tab.py/inner": ""}, "tab.py/inner: its folder is a file"),
        ({"starter/a\\b": ""}, "starter/a\\b: The path"),
        (toml("= 120", "= 2 hours"), "task.toml: it is not valid TOML"),
        (toml("format = 1", "format = 2"), "task.toml: it must begin with `format = 1`"),
        (
            toml("= 120", '= "120"'),
            "task.toml: `duration_minutes`: input should be a valid integer",
        ),
        (toml("command", "comand"), "`checks.comand` is not a setting. Did you mean `command`?"),
        (toml('"report.xml"', '"../r.xml"'), "`checks.report` must be a path inside the project"),
        (toml('"report.xml"', '"*"'), "`checks.report` must not end in *"),
        (toml("[checks]", '[checks]\nimage = "--privileged"'), "`checks.image` holds a character"),
        (toml("[checks]", "[checks]\ntimeout_seconds = 9999"), "less than or equal to 1800"),
        (toml('["*refund*"]', "[]"), "`requirements[1].tests` is empty"),
        (toml("Refunds", "\\u0000"), "`requirements[1].name` holds a NUL"),
        ({"task.toml": MANIFEST + RUBRIC.format("A") * 2}, "`rubric` has 'A' more than once"),
    ],
)
def test_a_bad_folder_is_refused_with_file_and_cause(tmp_path, changes, message):
    files = {name: given for name, given in (TASK | changes).items() if given is not None}
    with pytest.raises(Refused) as refusal:
        read_folder(write_task(tmp_path, changes))
    assert message in str(refusal.value)
    if "\\" not in message:
        with pytest.raises(Refused) as from_zip:
            read_zip(zip_of(files))
        assert str(from_zip.value) == str(refusal.value)


@pytest.mark.parametrize(
    ("link", "target"),
    [("starter/peek", "../hidden/test_secret.py"), ("starter/peek", "/"), ("guide.md", "brief.md")],
)
def test_a_link_out_of_its_folder_is_refused_and_changes_nothing(
    import_task, tmp_path, link, target
):
    import_task()
    entries = AuditEntry.objects.count()
    folder = write_task(tmp_path, {"brief.md": "New.", "guide.md": None})
    (folder / link).symlink_to(target)
    with pytest.raises(CommandError, match=f"{link}: .*link"):
        import_task(folder=folder)
    assert Assessment.objects.get().brief == TASK["brief.md"]
    assert (TaskVersion.objects.count(), AuditEntry.objects.count()) == (1, entries)


@pytest.mark.parametrize("wrapper", ["", "settle-up/", "test/"])
def test_a_zip_from_windows_or_a_mac_is_the_same_task(tmp_path, wrapper):
    saved = {
        name: "\ufeff" + TASK[name].replace("\n", "\r\n") for name in ("task.toml", "brief.md")
    }
    files = {wrapper + name: text for name, text in (TASK | saved).items()}
    files |= {"__MACOSX/._task.toml": "x", f"{wrapper}starter/.DS_Store": "x"}
    assert as_tree(read_zip(zip_of(files))).hash == as_tree(read_folder(write_task(tmp_path))).hash


def test_a_zip_that_is_damaged_or_leaves_its_folder_is_refused():
    for data, message in [
        (b"format = 1", "not a zip"),
        (zip_of(TASK)[:200], "The zip is damaged"),
        (zip_of(TASK | {"../outside": ""}), "../outside: "),
    ]:
        with pytest.raises(Refused, match=message):
            read_zip(data)
