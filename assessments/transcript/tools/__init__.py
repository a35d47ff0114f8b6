"""A file for each coding tool, saying how it dresses up a conversation."""

from assessments.transcript.pieces import Sent
from assessments.transcript.tools.aider import Aider
from assessments.transcript.tools.base import Habits
from assessments.transcript.tools.claude_code import ClaudeCode
from assessments.transcript.tools.cline import Cline
from assessments.transcript.tools.codex import Codex
from assessments.transcript.tools.continue_cli import Continue
from assessments.transcript.tools.cursor import Cursor
from assessments.transcript.tools.gemini_cli import GeminiCli
from assessments.transcript.tools.opencode import Opencode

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
