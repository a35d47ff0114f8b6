"""`setup`, `run` and `undo` as a candidate runs them: downloaded, against a server."""

import ast
import json
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assessments.enrollment.keys import replace_key
from assessments.portal.setup.bundle import script_source
from assessments.portal.setup.script.files import set_block


def test_the_served_file_is_python_3_9_with_the_standard_library_and_no_name_twice():
    module = ast.parse(script_source(), feature_version=(3, 9))
    imported, names = set(), Counter()
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            imported |= {alias.name.split(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module.split(".")[0])
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names[node.name] += 1
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.Assign):
            names.update(
                name.id for name in ast.walk(node.targets[0]) if isinstance(name, ast.Name)
            )
    assert imported <= sys.stdlib_module_names
    assert [name for name, times in names.items() if times > 1] == []


def test_set_up_keeps_the_key_out_of_git_and_undo_restores_every_byte(folder, candidate):
    folder.commit({"bucket.py": b"tokens = 1\n"})
    folder.write(".env.local", b"MINE=caf\xe9\r\nLAST=no newline")
    before, excluded = folder.files(), (folder.path / ".git/info/exclude").read_bytes()

    for _ in range(2):
        output = folder.set_up(candidate.key, "--tool", "aider")
    assert "is recorded" in output
    assert "hermes_setup.py run" in output
    assert candidate.key not in output
    written = folder.files()
    assert written[".env.local"].startswith(before[".env.local"])
    assert written[".env.local"].count(candidate.key.encode()) == 1
    assert f"OPENAI_API_BASE={folder.url}/v1".encode() in written[".hermes/aider.env"]
    assert (folder.path / ".hermes/aider.env").stat().st_mode & 0o077 == 0
    assert folder.git("status", "--porcelain") == ""
    assert not list(folder.home.iterdir())

    folder.script("undo")
    assert folder.files() == before
    assert (folder.path / ".git/info/exclude").read_bytes() == excluded


@pytest.mark.parametrize("files", [{".env.local": b"A=1\n"}, {".gitignore": b"!.env.local\n"}])
@pytest.mark.slow
def test_the_key_is_not_written_where_git_would_see_it(folder, candidate, files):
    folder.commit(files)
    assert "left alone" in folder.set_up(candidate.key)
    folder.git("add", "--all")
    assert folder.git("diff", "--cached") == ""


@pytest.mark.slow
def test_run_gives_only_the_launched_program_the_gateway(folder, candidate):
    folder.set_up(candidate.key)
    show = "import json, os; print(json.dumps(dict(os.environ)))"
    seen = json.loads(folder.script("run", sys.executable, "-c", show))
    assert (seen["OPENAI_BASE_URL"], seen["OPENAI_API_KEY"]) == (f"{folder.url}/v1", candidate.key)
    assert "not installed" in folder.script("run", "no-such-tool", succeeds=False)


@pytest.mark.slow
def test_a_refused_set_up_names_the_cause_and_writes_nothing(folder, candidate, assessment):
    assessment.allowed_models = ["llama-*"]
    assessment.save()
    attempts = [
        ("sk-personal", [], "y", "not a Hermes key"),
        ("hk-unknown", [], "y", "mistyped"),
        (candidate.key, ["--tool", "claude-code"], "y", "choose from: codex"),
        (candidate.key, ["--tool", "aider"], "y", "Add --model"),
        (candidate.key, ["--model", "gpt-5"], "y", "which allows: llama-*"),
        (candidate.key, [], "", "Nothing was changed"),
    ]
    for key, words, answer, cause in attempts:
        assert cause in folder.set_up(key, *words, answer=answer, succeeds=False)
    assert [path.name for path in folder.path.iterdir()] == ["hermes_setup.py"]


@pytest.mark.slow
def test_undo_keeps_settings_that_were_added_below_the_block(folder, candidate):
    folder.write(".env.local", b"ABOVE=no newline")
    folder.set_up(candidate.key)
    folder.write(".env.local", folder.files()[".env.local"] + b"BELOW=1\n")
    folder.script("undo")
    assert folder.files()[".env.local"] == b"ABOVE=no newline\nBELOW=1\n"


@given(
    st.binary(max_size=60),
    st.binary(max_size=60),
    st.lists(st.from_regex(r"\A\w+=\w*\Z"), min_size=1),
)
def test_every_byte_around_the_block_is_kept(before, added, settings):
    with TemporaryDirectory() as folder:
        file = Path(folder, ".env.local")
        file.write_bytes(before)
        set_block(file, ["FIRST=1"])
        file.write_bytes(file.read_bytes() + added)
        set_block(file, settings)
        assert b"FIRST=1" not in file.read_bytes()
        assert "\n".join(settings).encode() in file.read_bytes()
        set_block(file, [])
        left = file.read_bytes() if file.exists() else b""
    joint = b"\n" if before and added and not before.endswith(b"\n") else b""
    assert left == before + joint + added


@pytest.mark.slow
def test_a_replaced_key_that_is_still_in_the_environment_is_named_and_not_used(folder, candidate):
    folder.environment["HERMES_API_KEY"] = candidate.key
    assert "Using the key in the variable" in folder.script("setup", "--url", folder.url, "--yes")
    new_key = replace_key(candidate)
    assert "Replace my key" in folder.script("status", succeeds=False)
    assert "does not accept that key" in folder.set_up(new_key)
    kept = b"".join(folder.files().values())
    assert new_key.encode() in kept
    assert candidate.key.encode() not in kept
