"""The listed tools, in the order in which candidates are offered them."""

from assessments.coding_tools import (
    aider,
    claude_code,
    cline,
    codex,
    continue_cli,
    copilot_cli,
    cursor,
    gemini_cli,
    jetbrains,
    opencode,
    sdk,
    vscode,
    zed,
)
from assessments.coding_tools.parser import ToolParser
from assessments.transcript.parts import RecordedRequest

TOOLS = {
    tool.slug: tool
    for tool in (
        claude_code.TOOL,
        codex.TOOL,
        copilot_cli.TOOL,
        cursor.TOOL,
        gemini_cli.TOOL,
        opencode.TOOL,
        aider.TOOL,
        cline.TOOL,
        continue_cli.TOOL,
        vscode.TOOL,
        zed.TOOL,
        jetbrains.TOOL,
        sdk.TOOL,
    )
}
KNOWN = [tool.parser for tool in TOOLS.values() if tool.parser]
UNKNOWN = ToolParser()


def parser_for(recorded: RecordedRequest) -> ToolParser:
    # The User-Agent goes first, since one tool may borrow another's system prompt.
    by_agent = (parser for parser in KNOWN if recorded.user_agent.startswith(parser.user_agents))
    by_content = (parser for parser in KNOWN if parser.recognises(recorded))
    return next(by_agent, None) or next(by_content, None) or parser_named(recorded.tool)


def parser_named(name: str) -> ToolParser:
    name = name.lower().replace(" ", "-")
    return next((parser for parser in KNOWN if parser.name == name), UNKNOWN)
