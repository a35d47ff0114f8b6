"""Each way of installing Hermes, into an empty environment and run from another folder."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import httpx
import pytest

from tests.support.install import PROJECT, Install
from tests.support.story import do_the_main_job

pytestmark = pytest.mark.slow

PYTHONS = [sys.executable, *os.getenv("HERMES_TEST_OTHER_PYTHONS", "").split()]


def run(*command, **options):
    subprocess.run(command, check=True, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository that holds the working tree as it stands."""
    folder = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=PROJECT, text=True).splitlines():
        if (PROJECT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, folder / name)
    git = ["git", "-c", "user.name=Sample", "-c", "user.email=sample@example.com"]
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Sample"]):
        run(*git, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--installer", "uv", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_that_the_product_reads(wheel, repository):
    expected = {
        ("hermes/" if top == "templates" else "") + str(path.relative_to(repository))
        for top in ("hermes", "assessments", "proxy", "templates")
        for path in (repository / top).rglob("*")
        if path.is_file()
    }
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name for name in names if ".dist-info/" not in name} == expected
    assert any(name.endswith("/LICENSE") for name in names)


@pytest.mark.parametrize("python", PYTHONS, ids=os.path.basename)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_does_the_main_job(python, source, wheel, repository, tmp_path, provider):
    # With uv, which is far quicker. The README's commands, below, use pip.
    run(python, "-m", "venv", "--without-pip", tmp_path / "venv")
    target = wheel if source == "wheel" else f"git+file://{repository}"
    run(sys.executable, "-m", "uv", "pip", "install", "--quiet", "-p", tmp_path / "venv", target)
    with Install(tmp_path / "elsewhere", "embedded", [tmp_path / "venv/bin/hermes"]) as install:
        do_the_main_job(install.start(), provider)
    shutil.rmtree(tmp_path / "venv")


def test_the_readmes_commands(repository, tmp_path):
    serve, test = re.findall(r"^python3 -m venv .*", (PROJECT / "README.md").read_text(), re.M)
    assert test in (PROJECT / ".ci/run").read_text()

    run("git", "clone", "--quiet", repository, tmp_path / "clone")
    home = {"XDG_DATA_HOME": str(tmp_path)}
    with Install(tmp_path / "clone", "embedded", ["sh", "-c"], **home) as install:
        del install.environment["HERMES_DATA_DIR"]
        install.spawn(f"{serve} --port {install.port}")
        sign_in = install.printed(r"http\S+/join/\S+", 900)
        candidate = install.printed(r"http\S+/c/\S+")

        with httpx.Client(follow_redirects=True, timeout=60) as browser:
            assert "Demo: sample data" in browser.get(sign_in).text
            assert 'id="consent"' in browser.get(candidate).text
    assert (tmp_path / "hermes-demo/hermes.sqlite3").exists()
