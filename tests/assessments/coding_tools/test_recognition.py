import json

import pytest

from assessments.coding_tools.recognition import name_tool
from proxy.protocols.reading import read_request


@pytest.mark.parametrize(
    ("agent", "system_prompt", "tool"),
    [
        ("claude-cli/2.1.0 (external, cli)", "", "Claude Code"),
        ("codex_exec/0.1", "", "Codex"),
        ("GeminiCLI/0.7 (linux; x64; cursor)", "", "Gemini CLI"),
        ("Cursor/1.0", "", "Cursor"),
        ("OpenAI/Python 2.0", "Act as an expert software developer.", "aider"),
        ("OpenAI/Python 2.0", "", "OpenAI SDK"),
        ("curl/8.0", "", "curl"),
        ("", "", "Unknown"),
    ],
)
def test_the_tool_is_named(agent, system_prompt, tool):
    body = json.dumps({"messages": [{"role": "system", "content": system_prompt}]}).encode()
    assert name_tool({"User-Agent": agent}, read_request("chat", body)) == tool
