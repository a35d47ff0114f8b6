"""Continue, which flags no failed call, and in an editor runs attachments into the prompt."""

import re
from itertools import pairwise

from assessments.coding_tools.parser import ToolParser, placed
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup, json_file
from assessments.transcript.edits import text_lines
from assessments.transcript.outcomes import Output
from assessments.transcript.parts import (
    COMPACTION,
    HOUSEKEEPING,
    TITLE,
    MessagePart,
    RecordedRequest,
    SideCall,
    context,
)

COMPACTED = "Chat history compacted successfully."
IN_EDITOR = "<important_rules>"
OWN_REQUESTS = {
    "Please provide a concise summary of our conversation": COMPACTION,
    "Create a comprehensive summary of this conversation that captures": COMPACTION,
    "Given the following... please reply with a title": TITLE,
    "ORIGINAL CODE:\n```": HOUSEKEEPING,
}
# An attachment's fence names a file, where a typed one names a language or nothing.
_ATTACHMENT = re.compile(r"```(?:\w+ )?\S*[./]\w\S*(?: \(\d+-\d+\))?|```\w* \S+ \(\d+-\d+\)")
BEFORE_ATTACHMENT = ("This is the currently open file:", "The following is the currently open file")
# These run on to the typed words with no mark between. The last line is surely typed.
UNMARKED = (
    "Current terminal contents:",
    "Here is a file tree of the current workspace:",
    "Results of searching codebase for",
    "Use the above code to answer the following question.",
)
_INLINE_EDIT = re.compile(
    r"(?:The user's request is: \"|code that satisfies the following request:\s+\""
    r"|Please rewrite the above file to address the following request:\s+)"
)
_INLINE_EDIT_END = re.compile(
    r"\"?\s{1,40}(?:DO NOT output any natural|Please generate this code\.|You should rewrite)"
)
_TOOL_OUTPUT = re.compile(r"Tool output for (\w+) tool call:\n")


class Continue(ToolParser):
    name = "continue"
    user_agents = ("Continue",)
    system_openings = ("You are an agent in the Continue CLI", IN_EDITOR)
    prompt_tags = ()
    context_tags = ("context",)
    guesses_tags = False
    expansions = {"Please analyze this repository and create a comprehensive": "/init"}

    def recognises(self, recorded: RecordedRequest) -> bool:
        # Its User-Agent is that of a minified OpenAI SDK, and changes with each build.
        request, last = recorded.request, recorded.last_user_text
        return (
            super().recognises(recorded)
            or {"Checklist", "Fetch", "Bash"} <= set(request.tool_names)
            or {"create_new_file", "run_terminal_command"} <= set(request.tool_names)
            or (not recorded.system_texts and last.startswith(tuple(OWN_REQUESTS)))
            or (len(request.messages) == 1 and bool(_inline_edit(last)))
        )

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        for opening, label in OWN_REQUESTS.items():
            if recorded.last_user_text.startswith(opening):
                return SideCall(label)
        return super().side_call(recorded)

    def read(self, recorded: RecordedRequest) -> list[MessagePart]:
        pieces = super().read(recorded)
        if (
            recorded.system_opens_with(IN_EDITOR)
            or "create_new_file" in recorded.request.tool_names
        ):
            return [found for piece in pieces for found in _without_attachments(piece)]
        for before, piece in pairwise(pieces):
            if before.kind == "answer" and piece.text == COMPACTED:
                before.kind, before.typed = "summary", "/compact"
        # Compacting unasked leaves the summary first, and then tells the model to go on.
        spoken = [piece for piece in pieces if piece.kind != "context"]
        if spoken and spoken[0].kind == "answer":
            spoken[0].kind = "summary"
            if len(spoken) > 1 and spoken[1].text == "continue":
                spoken[1].kind = "context"
        typed = [p for p in pieces if p.kind == "call" and p.call_id.startswith("shell-")]
        return self.as_local_commands(pieces, typed)

    def read_user_text(self, text: str) -> list[MessagePart]:
        if output := _TOOL_OUTPUT.match(text):
            return [MessagePart("result", text[output.end() :].strip(), name=output[1])]
        if typed := _inline_edit(text):
            return [context(text, "Editor"), MessagePart("prompt", typed)]
        return super().read_user_text(text)

    def exit_status(self, result: MessagePart, output: Output) -> int | None:
        return 0 if output.text.endswith("[Status: Command completed]") else output.exit_status

    def edit_applied(self, output: Output, path: str) -> bool | None:
        return output.text.lstrip().startswith(("Successfully", "File created", "Along with your"))


def _inline_edit(text: str) -> str:
    """What the person asked for, if this is the editor's request to rewrite a selection."""
    is_request = text.startswith(("```", "The user has requested a section of code"))
    start = _INLINE_EDIT.search(text) if is_request else None
    end = _INLINE_EDIT_END.search(text, start.end()) if start else None
    return text[start.end() : end.start()] if start and end else ""


def _without_attachments(said: MessagePart) -> list[MessagePart]:
    if said.kind != "prompt" or not ("```" in said.text or said.text.startswith(UNMARKED)):
        return [said]
    lines = text_lines(said.text)
    attached, typed, depth = [], [], 0
    if said.text.startswith(UNMARKED):
        attached, lines = lines[:-1], lines[-1:]
    for line in lines:
        if depth:
            depth += (1 if line.strip("`") else -1) if line.startswith("```") else 0
        elif _ATTACHMENT.fullmatch(line[:400]):
            depth = 1
        elif not line.startswith(BEFORE_ATTACHMENT):
            typed.append(line)
            continue
        attached.append(line)
    if depth or not attached:
        return [said]
    parts = [context("\n".join(attached), "Attachment"), MessagePart("prompt", "\n".join(typed))]
    return placed(parts, said.position)


def _setup(route: Route) -> Setup:
    model = {
        "name": "Hermes",
        "provider": "openai",
        "model": route.model,
        "apiBase": route.url,
        "apiKey": KEY,
    }
    # JSON is YAML, and needs no quoting rules of its own.
    config = json_file({"name": "Hermes", "version": "1.0.0", "schema": "v1", "models": [model]})
    path = "./.hermes/continue.yaml"
    return Setup(files={path.removeprefix("./"): config}, launch=("cn", "--config", path))


TOOL = CodingTool(
    slug="continue",
    name="Continue",
    kinds=("openai",),
    configure=_setup,
    chat_only=True,
    caveat=("This sets up Continue's command line, not its editor extension."),
    parser=Continue(),
    named_by_header={"continue": "Continue"},
    named_by_prompt={
        "You are an agent in the Continue CLI": "Continue",
        "<important_rules>": "Continue",
    },
)
