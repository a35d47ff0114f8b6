"""aider, which offers no tools: it stages a dialogue and acts on the text of the reply."""

import re
from itertools import zip_longest

from assessments.coding_tools.parser import DIFFS, WHOLE_FILES, ToolParser
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup
from assessments.transcript.actions import Action, Command
from assessments.transcript.edits import Edit, edits_in_text, fences, file_name, replacement
from assessments.transcript.outcomes import Output
from assessments.transcript.parts import (
    COMPACTION,
    SUB_AGENT,
    MessagePart,
    RecordedRequest,
    SideCall,
    context,
)

COMMIT_WRITER = "You are an expert software engineer that generates concise"
SUMMARISER = "*Briefly* summarize this partial conversation"
# In architect mode a second model is handed the first one's answer as its prompt.
EDITORS = (
    "Act as an expert software developer who edits source code",
    "Act as an expert software developer and make changes to source code",
)
ADVISERS = ("Act as an expert code analyst", "Act as an expert architect", "You are an expert on")
EXAMPLES_END = "I switched to a new code base"
APPLIED = ("I committed the changes with git hash", "I updated the files.")
OUTPUT = "Output from "
NOT_MATCHED = re.compile(r"# \d+ SEARCH/REPLACE blocks? failed to match|UnifiedDiffNo")
MALFORMED = re.compile(r"\n\^\^\^ (?:Expected `|Bad/missing filename)")
# In watch mode the person writes to the model in comments, which aider marks in its message.
WATCHED = ("I've written your instructions in comments", 'Find the "AI" comments below')
_WATCHED_COMMENT = re.compile(r"^ *(?:\d+)?█(.+)$|^  Line \d+: (.+)$", re.MULTILINE)
INTERRUPTED = "^C KeyboardInterrupt"
# For some models the closing reminder is appended to the prompt.
APPENDED = re.compile(
    r"\n\n(?=# \*SEARCH/REPLACE block\* Rules|# File editing rules|# V4A Diff Format Rules"
    r"|To suggest changes to a file you MUST|Here is the content of http"
    r"|You are diligent and tireless!|Pay careful attention to the scope of the user's"
    r"|Reply in [^\n]{1,40}\.\n\Z)"
)
WHOLE_FILE_RULES = "To suggest changes to a file you MUST"
SHELLS = ("bash", "sh", "shell", "zsh", "fish", "cmd", "batch", "powershell", "ps1")


class Aider(ToolParser):
    name = "aider"
    user_agents = ("aider", "Aider")
    system_openings = (
        "Act as an expert software developer",
        COMMIT_WRITER,
        SUMMARISER,
        *ADVISERS[:2],
    )
    prompt_tags = ()
    guesses_tags = False
    context_openings = (
        *system_openings,
        EXAMPLES_END,
        "Here are summaries of some files",
        "Here are some READ ONLY files",
        "I have *added these files",
        "I added these files to the chat",
        "I am not sharing any files",
        "I am not sharing the full contents",
        "I am working with you on code in a git repository",
        "Don't try and edit any existing code",
        "I made those changes to the files.",
        "I edited the files myself.",
        "I didn't see any properly formatted edits",
        "# Fix any errors below",
        "Here is the content of http",
        "Image file: ",
        "I have updated the set of files added to the chat.",
        "No filename provided before",
    )
    summary_openings = ("I spoke to you previously about",)
    interruption_openings = (INTERRUPTED,)
    canned_answers = ("I see that you interrupted my previous reply.",)

    def recognises(self, recorded: RecordedRequest) -> bool:
        # Models that take no system prompt get it as the first user message.
        return super().recognises(recorded) or any(
            text.startswith(EXAMPLES_END) for text in recorded.user_texts
        )

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if recorded.system_opens_with(COMMIT_WRITER):
            chat, _, diffs = recorded.last_user_text.partition("# Diffs:")
            # With no chat above the diffs, aider is committing the person's own changes.
            paths = re.findall(r"^\+\+\+ b/(.+)$", diffs, re.MULTILINE) if chat.strip() else []
            return SideCall("Commit message", changed_paths=tuple(paths))
        if recorded.system_opens_with(SUMMARISER):
            return SideCall(COMPACTION)
        return SideCall(SUB_AGENT) if recorded.system_opens_with(*EDITORS) else None

    def read(self, recorded: RecordedRequest) -> list[MessagePart]:
        pieces = _with_command_outputs(super().read(recorded))
        examples = next((i for i, p in enumerate(pieces) if p.text.startswith(EXAMPLES_END)), 0)
        staged = False
        for index, piece in enumerate(pieces):
            if index < examples and piece.kind != "context":
                piece.kind, piece.label = "context", "Built-in example"
            elif staged and piece.kind == "answer" and _is_acknowledgement(piece.text):
                piece.kind, piece.text = "context", ""
            staged = piece.kind != "prompt"
        return [piece for piece in pieces if piece.text or piece.kind != "context"]

    def read_user_text(self, text: str) -> list[MessagePart]:
        if text.lstrip().startswith(self.context_openings):
            return [context(text)]
        text, *appended = APPENDED.split(text, maxsplit=1)
        return [*self._read_words(text.strip()), *map(context, appended)]

    def text_notation(self, recorded: RecordedRequest) -> str:
        if recorded.system_opens_with(*ADVISERS):
            return ""
        rules = [*recorded.system_texts, *recorded.user_texts[:1], recorded.last_user_text]
        return WHOLE_FILES if any(WHOLE_FILE_RULES in text for text in rules) else DIFFS

    def text_actions(self, text: str, notation: str) -> list[Action]:
        blocks = list(fences(text))
        if notation == WHOLE_FILES:
            return [
                Edit(path, replacement("", "\n".join(block.lines)))
                for block in blocks
                if (path := file_name(block.line_before))
            ]
        commands = [
            Command(line.strip())
            for block in blocks
            if block.language in SHELLS
            and not any(line.startswith("<<<<<") for line in block.lines)
            for line in "\n".join(block.lines).replace("\\\n", " ").split("\n")
            if line.strip() and not line.lstrip().startswith("#")
        ]
        return [*edits_in_text(text), *commands]

    def edit_applied(self, output: Output, path: str) -> bool | None:
        if output.text.startswith(APPLIED):
            return True
        if MALFORMED.search(output.text):
            return False
        return path not in output.text and "applied successfully" in output.text

    def _read_words(self, text: str) -> list[MessagePart]:
        if text.startswith(APPLIED) or NOT_MATCHED.match(text) or MALFORMED.search(text):
            return [MessagePart("result", text, is_error=not text.startswith(APPLIED))]
        if text.startswith(WATCHED):
            typed = "\n".join("".join(found).strip() for found in _WATCHED_COMMENT.findall(text))
            return [context(text), MessagePart("prompt", typed)]
        if text.startswith("I ran this command:\n\n") and "And got this output:" in text:
            command, _, output = text.partition(":")[2].partition("And got this output:")
            return [MessagePart("local_command", f"/run {command.strip()}", output=output.strip())]
        if text.startswith("I did `git reset --hard"):
            return [MessagePart("local_command", "/undo")]
        if text.endswith(INTERRUPTED) and text != INTERRUPTED:
            typed = text.removesuffix(INTERRUPTED)
            return [*super().read_user_text(typed), MessagePart("interruption", INTERRUPTED)]
        return super().read_user_text(text)


def _with_command_outputs(pieces: list[MessagePart]) -> list[MessagePart]:
    """A person may begin with the same words, but only aider's own are answered "Ok"."""
    found: list[MessagePart] = []
    for piece, following in zip_longest(pieces, pieces[1:]):
        if piece.text.startswith(OUTPUT) and following and following.text == "Ok":
            for index, text in enumerate(piece.text.removeprefix(OUTPUT).split(f"\n{OUTPUT}")):
                command, _, output = text.partition("\n")
                position = f"{piece.position}.{index}"
                found.append(MessagePart("result", output, name=command.strip(), position=position))
        # A failing `/test` is added to the chat, and then sent again as the prompt.
        elif piece.output is None or piece.output not in (p.output for p in found[-4:]):
            found.append(piece)
    return found


def _is_acknowledgement(text: str) -> bool:
    return text.startswith("Ok") and len(text) < 160 and "\n" not in text


def _setup(route: Route) -> Setup:
    prefix, model = route.kind.upper(), f"{route.kind}/{route.model}"
    lines = [
        f"{prefix}_API_BASE={route.url}",
        f"{prefix}_BASE_URL={route.url}",
        f"{prefix}_API_KEY={KEY}",
        # Named so that the candidate's own choices cannot send these calls elsewhere.
        f"AIDER_WEAK_MODEL={model}",
        f"AIDER_EDITOR_MODEL={model}",
        "AIDER_GITIGNORE=false",
    ]
    path = ".hermes/aider.env"
    return Setup(
        files={path: "\n".join(lines) + "\n"},
        launch=("aider", "--env-file", path, "--model", model),
    )


TOOL = CodingTool(
    slug="aider",
    name="aider",
    kinds=("openai", "anthropic"),
    configure=_setup,
    parser=Aider(),
    named_by_header={"aider": "aider"},
    named_by_prompt={
        "Act as an expert software developer": "aider",
        "Act as an expert code analyst": "aider",
        "Act as an expert architect engineer": "aider",
        "You are an expert software engineer that generates concise": "aider",
        "*Briefly* summarize this partial conversation": "aider",
    },
)
