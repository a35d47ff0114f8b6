import json
import shutil
import subprocess
import sys

import pytest

from assessments.coding_tools.access import Access, Provider
from assessments.coding_tools.cursor import cursor_problem
from assessments.coding_tools.registry import TOOLS
from assessments.coding_tools.tool import CHAT_ONLY
from assessments.portal.setup.plans import tool_plans
from assessments.portal.setup.shells import command_line, guess_system

URL = "https://hermes.example"
AWKWARD = ["a b", "it's", "$(touch x)", "`touch x`", "; touch x", "a’; touch x; ’", "*", "é", "@a"]


def plans(kinds, *patterns, model=""):
    return tool_plans(Access(URL, frozenset(kinds.split()), patterns, model))


def claude_env(*patterns):
    files = plans("anthropic", *patterns)["claude-code"]["files"]
    return json.loads(files[".hermes/claude.json"])["env"]


def test_only_tools_that_the_providers_can_serve_are_offered():
    assert list(plans("anthropic", "*")) == [
        "claude-code",
        "copilot-cli",
        "opencode",
        "aider",
        "sdk",
    ]
    assert list(plans("gemini", "*")) == ["gemini-cli", "sdk"]
    assert plans("", "*") == {}


def test_every_tool_is_sent_to_the_gateway_by_files_in_our_own_folder():
    offered = plans("openai anthropic gemini", "*")
    assert offered.keys() == TOOLS.keys()
    for plan in offered.values():
        assert URL in json.dumps(plan)
        assert all(path.startswith(".hermes/") for path in plan["files"])
        assert "YOUR_HERMES_KEY" not in " ".join(plan["launch"])


def plans_at(kind, *patterns, **traits):
    return tool_plans(
        Access(URL, frozenset([kind]), patterns, providers={kind: Provider(**traits)})
    )


def test_tools_speak_responses_where_the_provider_does_and_the_others_warn():
    offered = plans_at("openai", "*", speaks_responses=True)
    for tool in ("codex", "opencode", "copilot-cli"):
        assert offered[tool]["probe"] == {"protocol": "openai-responses", "model": "gpt-5.5"}
    assert CHAT_ONLY in offered["cline"]["steps"]
    assert plans_at("openai", "*")["cline"]["steps"] == ()


@pytest.mark.parametrize(
    ("traits", "model"),
    [
        ({"is_local": True}, "MODEL_NAME"),
        ({"is_local": True, "models": ("qwen3:8b",)}, "qwen3:8b"),
        ({"models": ("gpt-9", "gpt-5.5")}, "gpt-5.5"),
        ({"models": ("mistral-large",)}, "mistral-large"),
    ],
)
def test_the_model_is_one_that_the_provider_has(traits, model):
    offered = plans_at("openai", "*", **traits)
    config = json.loads(offered["opencode"]["files"][".hermes/opencode.json"])
    assert config["provider"]["hermes"]["models"][model]["limit"]["context"]
    assert model == "gpt-5.5" or f"model={model}" in offered["codex"]["launch"]


def test_cursor_is_offered_for_its_hooks_alone():
    offered = tool_plans(Access(URL, frozenset(["anthropic"]), ("*",), cursor_hooks=True))
    assert "afterTabFileEdit" in offered["cursor"]["hooks"]["events"]


def test_a_tool_keeps_its_own_default_model_when_the_whole_family_is_allowed():
    assert "ANTHROPIC_MODEL" not in claude_env("claude-*")
    assert plans("gemini", "*")["gemini-cli"]["launch"] == ("gemini",)


def test_side_calls_are_pinned_to_a_model_on_the_allowlist():
    env = claude_env("claude-sonnet-4-5", "claude-haiku-*")
    assert env["ANTHROPIC_MODEL"] == env["ANTHROPIC_DEFAULT_OPUS_MODEL"] == "claude-sonnet-4-5"
    assert "ANTHROPIC_DEFAULT_HAIKU_MODEL" not in env


def test_the_chosen_model_decides_the_provider():
    def aider_model(kinds, model):
        return plans(kinds, "*", model=model)["aider"]["launch"][-1]

    assert aider_model("openai anthropic", "claude-x") == "anthropic/claude-x"
    assert aider_model("openai anthropic", "qwen3:8b") == "openai/qwen3:8b"
    assert aider_model("openai", "claude-x") == "openai/claude-x"


@pytest.mark.parametrize("pattern", ["llama-*", "x & calc", "a\nOPENAI_API_BASE=elsewhere"])
def test_the_candidate_is_asked_for_a_model_when_no_usable_name_is_known(pattern):
    assert plans("openai", pattern)["aider"]["launch"][-1] == "openai/MODEL_NAME"


@pytest.mark.parametrize(("system", "shell"), [("linux", "sh"), ("windows", "pwsh")])
def test_text_stays_text_in_a_real_shell(system, shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    show = "import json, os, sys; print(json.dumps([os.environ['VALUE'], *sys.argv[1:]]))"
    line = command_line([sys.executable, "-c", show, *AWKWARD], system, {"VALUE": "".join(AWKWARD)})
    done = subprocess.run([shell, "-c", line], cwd=tmp_path, capture_output=True)
    assert json.loads(done.stdout) == ["".join(AWKWARD), *AWKWARD]
    assert not list(tmp_path.iterdir())


def test_the_system_is_guessed_from_the_browser():
    agents = ["(Windows NT 10.0)", "(X11; Linux x86_64)", "(Macintosh)", "(Linux; Android 15)"]
    assert [guess_system(agent) for agent in agents] == ["windows", "linux", "macos", "macos"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://localhost:8000", "private"),
        ("https://10.1.2.3", "private"),
        ("https://[::1]", "private"),
        ("https://hermes.internal", "private"),
        ("http://hermes.example.com", "HTTPS"),
    ],
)
def test_an_address_that_cursor_cannot_reach_is_named(url, cause):
    assert cause in cursor_problem(url)
    assert cursor_problem("https://hermes.example.com") == ""
