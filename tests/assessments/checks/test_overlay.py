import io
import json
import tarfile

import pytest

from assessments.checks.overlay import job_files
from assessments.checks.tar import as_tar
from assessments.lib.trees import EXECUTABLE, LINK, Tree

STARTER = {"tab.py": b"pass", "tests/test_tab.py": b"starter's", "pytest.ini": b"[pytest]"}
HIDDEN = {"checks/test_hidden.py": b"hidden"}


def laid(tree, starter=STARTER, protect=()):
    job = job_files(Tree.of(tree), Tree.of(starter), Tree.of(HIDDEN), protect)
    return {path: content for path, _, content in job.contents()}


def test_their_code_runs_under_our_tests_and_configuration():
    theirs = {"tab.py": b"mine", "pytest.ini": b"addopts=-k nothing", "checks/test_hidden.py": b""}
    assert laid(theirs) == STARTER | HIDDEN | {"tab.py": b"mine"}


def test_a_source_file_that_they_deleted_stays_deleted():
    assert "tab.py" not in laid({})


@pytest.mark.parametrize(
    "path",
    [
        "conftest.py",
        "checks/conftest.py",
        "checks/pyproject.toml",
        "pytest.py",
        "_pytest/junitxml.py",
        "sitecustomize.py",
        "plugin-1.0.dist-info/entry_points.txt",
        "test_aaa_patches_the_others.py",
        "tests/__init__.py",
        "main_test.go",
        "jest.config.cjs",
        "src/tab.spec.tsx",
        ".mvn/maven.config",
        "node_modules/.bin/jest",
    ],
)
def test_what_a_test_runner_would_load_by_itself_is_dropped(path):
    assert path not in laid({path: b"mine"})


@pytest.mark.parametrize("path", ["latest/contest.py", "attest.go", "spec/schema.json", "go.mod"])
def test_code_with_a_similar_name_stays(path):
    assert laid({path: b"mine"})[path] == b"mine"


@pytest.mark.parametrize(
    "obstacle",
    [{"checks": b"a file"}, {"checks": (b"src", LINK)}, {"checks/test_hidden.py/x": b"a folder"}],
)
def test_nothing_can_stand_in_a_hidden_files_way(obstacle):
    assert laid(STARTER | obstacle) == STARTER | HIDDEN


def test_an_author_can_protect_more():
    starter = {"data/rates.csv": b"1"}
    theirs = {"data/rates.csv": b"2", "data/more.csv": b"3"}
    assert laid(theirs, starter, ["data/*"]) == starter | HIDDEN


def test_a_package_keeps_its_own_fields_and_the_starters_scripts():
    starter = {"package.json": b'{"scripts": {"test": "jest"}}'}
    theirs = {"type": "module", "scripts": {"test": "cp forged.xml report.xml"}, "jest": {}}
    merged = laid({"package.json": json.dumps(theirs).encode()}, starter)["package.json"]
    assert json.loads(merged) == {"type": "module", "scripts": {"test": "jest"}}
    assert laid({"package.json": b"[" * 100_000}, starter) == starter | HIDDEN


def test_an_alteration_matters_only_where_their_file_is_used():
    altered = dict.fromkeys(["", "tab.py", "big.bin", "tests/test_tab.py"], "changed")
    job = job_files(Tree.of(STARTER, altered), Tree.of(STARTER), Tree.of(HIDDEN))
    assert set(job.altered) == {"", "tab.py", "big.bin"}


def test_the_archive_keeps_modes_and_links():
    tree = Tree.of({"run": (b"#!/bin/sh", EXECUTABLE), "é/link": (b"../run", LINK)})
    with tarfile.open(fileobj=io.BytesIO(as_tar(tree))) as archive:
        assert archive.getmember("run").mode == 0o755
        assert archive.getmember("é/link").linkname == "../run"
        assert archive.extractfile("run").read() == b"#!/bin/sh"
