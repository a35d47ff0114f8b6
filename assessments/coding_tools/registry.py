"""A file for each coding tool, saying how it dresses up a conversation."""

from assessments.coding_tools.aider import Aider
from assessments.coding_tools.claude_code import ClaudeCode
from assessments.coding_tools.cline import Cline
from assessments.coding_tools.codex import Codex
from assessments.coding_tools.continue_cli import Continue
from assessments.coding_tools.cursor import Cursor
from assessments.coding_tools.gemini_cli import GeminiCli
from assessments.coding_tools.opencode import Opencode
from assessments.coding_tools.parser import Habits
from assessments.transcript.parts import Sent

KNOWN = (ClaudeCode(), Codex(), Opencode(), GeminiCli(), Cursor(), Cline(), Continue(), Aider())
UNKNOWN = Habits()


def habits_of(sent: Sent) -> Habits:
    # The User-Agent goes first, since one tool may borrow another's system prompt.
    by_agent = (habits for habits in KNOWN if sent.user_agent.startswith(habits.user_agents))
    by_content = (habits for habits in KNOWN if habits.recognises(sent))
    return next(by_agent, None) or next(by_content, None) or habits_named(sent.tool)


def habits_named(name: str) -> Habits:
    name = name.lower().replace(" ", "-")
    return next((habits for habits in KNOWN if habits.name == name), UNKNOWN)
