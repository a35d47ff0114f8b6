"""A file for each coding tool, saying how it dresses up a conversation."""

from assessments.coding_tools.aider import Aider
from assessments.coding_tools.claude_code import ClaudeCode
from assessments.coding_tools.cline import Cline
from assessments.coding_tools.codex import Codex
from assessments.coding_tools.continue_cli import Continue
from assessments.coding_tools.cursor import Cursor
from assessments.coding_tools.gemini_cli import GeminiCli
from assessments.coding_tools.opencode import Opencode
from assessments.coding_tools.parser import ToolParser
from assessments.transcript.parts import RecordedRequest

KNOWN = (ClaudeCode(), Codex(), Opencode(), GeminiCli(), Cursor(), Cline(), Continue(), Aider())
UNKNOWN = ToolParser()


def parser_for(recorded: RecordedRequest) -> ToolParser:
    # The User-Agent goes first, since one tool may borrow another's system prompt.
    by_agent = (parser for parser in KNOWN if recorded.user_agent.startswith(parser.user_agents))
    by_content = (parser for parser in KNOWN if parser.recognises(recorded))
    return next(by_agent, None) or next(by_content, None) or parser_named(recorded.tool)


def parser_named(name: str) -> ToolParser:
    name = name.lower().replace(" ", "-")
    return next((parser for parser in KNOWN if parser.name == name), UNKNOWN)
