import subprocess

import pytest

from assessments.diffs.parser import parse_diff
from assessments.intake import Intake
from proxy.archive.removal import replace_passage

KEY = "sk-ant-api03-a1B2c3D4e5F6g7H8i9J0"
ENV = f"NAME=Zoë\nKEY={KEY}\nPIN=bank 73914\n"
FILTERED = "NAME=Zoë\nKEY=[redacted: API key]\nPIN=[removed at the candidate's request]\n"


@pytest.fixture
def intake(candidate):
    replace_passage(candidate.account_id, "bank 73914")
    return Intake(candidate)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def git(folder, *words, **options):
    return subprocess.run(["git", "-C", folder, *words], capture_output=True, check=True, **options)


def diff_adding(folder, files, *options):
    git(folder, "init")
    for name, data in files.items():
        (folder / name).write_bytes(data)
    git(folder, "add", "--all")
    return git(folder, "diff", "--cached", *options).stdout


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32"]
)
def test_a_file_is_filtered_and_keeps_its_encoding(intake, encoding):
    assert intake.file(ENV.encode(encoding)) == FILTERED.encode(encoding)


def test_a_binary_file_is_left_alone(intake):
    image = b"\x89PNG\0\0" + ENV.encode()
    assert intake.file(image) == image


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-16"])
def test_a_diff_is_filtered_and_still_reads(intake, project, saved_as):
    diff = diff_adding(project, {"env": ENV.encode()}).decode().encode(saved_as)
    (change,) = parse_diff(intake.diff(diff))
    assert [line.text for line in change.lines] == FILTERED.splitlines()


def test_other_files_of_a_diff_keep_their_bytes(intake, project):
    diff = diff_adding(project, {"env": ENV.encode(), "old": "café\n".encode("cp1252")})
    assert intake.diff(diff).endswith(b"+caf\xe9\n")


@pytest.mark.parametrize("option", ["--binary", "--text"])
def test_a_utf16_file_within_a_diff_is_filtered(intake, project, option):
    diff = diff_adding(project, {"env": ENV.encode("utf-16")}, option)
    kept = intake.diff(diff)
    assert kept != diff
    assert KEY[-10:] not in kept.decode(errors="ignore").replace("\0", "").replace("\ufffd", "")
    if option == "--binary":
        blob = git(project, "hash-object", "--stdin", input=FILTERED.encode("utf-16")).stdout
        kept = kept.replace(parse_diff(kept)[0].blob.encode(), blob.strip())
        (project / "env").unlink()
        git(project, "apply", input=kept)
        assert (project / "env").read_text("utf-16") == FILTERED


def test_what_the_starter_holds_stays(candidate):
    intake = Intake(candidate, lambda: [f"Tests sign in with {KEY}".encode()])
    own = KEY.replace("a1", "z9")
    assert intake.text(f"{KEY} {own}") == f"{KEY} [redacted: API key]"
    assert Intake(candidate).file(f"{KEY} x".encode(), KEY.encode()) == f"{KEY} x".encode()


def test_it_knows_when_a_passage_was_removed_meanwhile(candidate):
    intake = Intake(candidate)
    assert not intake.is_outdated()
    replace_passage(candidate.account_id, "bank 73914")
    assert intake.is_outdated()
