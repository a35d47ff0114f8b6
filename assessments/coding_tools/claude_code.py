"""Claude Code, which wraps nearly everything it adds, and the person's corrections too."""

import re
from dataclasses import replace

from assessments.coding_tools.claude_code_texts import (
    CONTEXT_OPENINGS,
    CONTEXT_TAGS,
    NOTIFICATION,
    REMINDER,
)
from assessments.coding_tools.parser import EXPANSION, ToolParser, correction, placed, tag_label
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup, json_file
from assessments.transcript.outcomes import Output, is_refusal
from assessments.transcript.parts import (
    COMPACTION,
    HOUSEKEEPING,
    PROBE,
    SUB_AGENT,
    TITLE,
    MessagePart,
    RecordedRequest,
    SideCall,
    context,
    outside_change,
    plan_approval,
)
from assessments.transcript.tags import inside, split_blocks
from proxy.protocols.messages import Message
from proxy.protocols.values import as_dict, as_text

BILLING = "x-anthropic-billing-header"
IDENTITIES = ("You are Claude Code", "You are a Claude agent")
MID_TURN = (
    "The user sent a new message while you were working:",
    "The user sent the following message:",
)
MID_TURN_ADVICE = ("This is how Claude Code", "IMPORTANT: After completing", "Please address this")
# The advice is reworded between releases, but stays one long line.
MIN_ADVICE_CHARS = 200
REFUSED = "[Tool call refused by user]"
ASIDE = "This is a side question from the user."
_BEFORE_MID_TURN = re.compile(rf"^(?={'|'.join(MID_TURN)})", re.MULTILINE)
_PASTE_TAG = re.compile(r'\n?</?pasted_content id="\w+">\n?')
NOTIFYING_TAGS = (NOTIFICATION, "teammate-message", "agent-message", "cross-session-message")
# The first message of a conversation that begins with the plan of the one before.
PLAN = "Implement the following plan:\n"
PLAN_ENDING = "\n\nIf you need specific details from before exiting plan mode"
PLAN_FEEDBACK = "\n\nUser feedback on this plan: "
FILE_CHANGED = ("was modified, either by the user or by a linter", "changed on disk since you last")
_FILE_NOTE = re.compile(
    rf"^(?:<{REMINDER}>\s?)?(?:Note: )?([^\s<][^\n]{{0,300}}?) (?:{'|'.join(FILE_CHANGED)})",
    re.MULTILINE,
)
_FROM_HOOK = re.compile(
    r"[A-Z]\w{2,30}(?::\w{1,60})? hook "
    r"(?:feedback|success|additional context|blocking error|stopped)"
)
_IN_BACKGROUND = re.compile(
    r"^Command (?:running in background|was manually backgrounded by user|exceeded .{0,200}?"
    r"|was moved to the background) (?:with |\()ID: (\w+)",
    re.MULTILINE,
)
_OUTPUT_FILE = re.compile(r"[/\\]tasks[/\\]{1,2}(\w+)\.output")
_ENDED = re.compile(r"(?:completed \(|failed with )exit code (\d{1,5})\)?$")
CLOUD_SWITCHES = (
    "BEDROCK",
    "MANTLE",
    "VERTEX",
    "FOUNDRY",
    "ANTHROPIC_AWS",
    "ANTHROPIC_GOOGLE_CLOUD",
    "GATEWAY",
)
OWN_REQUESTS = {
    "CRITICAL: Respond with TEXT ONLY": COMPACTION,
    "Your task is to create a detailed summary of": COMPACTION,
    "[SUGGESTION MODE": "Suggestion",
    "The user stepped away and is coming back": "Recap",
    "Perform a web search for the query:": "Web search",
}


class ClaudeCode(ToolParser):
    name = "claude-code"
    user_agents = ("claude-cli/",)
    system_openings = (BILLING, "You are Claude Code")
    session_headers = ("x-claude-code-session-id",)
    prompt_tags = ()
    guesses_tags = False
    context_tags = CONTEXT_TAGS
    context_openings = CONTEXT_OPENINGS
    summary_openings = ("This session is being continued", "[The text below is a summary of the")
    approval_openings = ("User has approved your plan", "User has approved exiting plan mode")
    interruption_openings = ("[Request interrupted by user",)
    canned_answers = ("No response requested.", "(no content)")

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        system = recorded.system_texts
        bare = [text for text in recorded.user_texts if not text.startswith(f"<{REMINDER}>")]
        last = bare[-1] if bare else ""
        if "x-claude-code-agent-id" in recorded.headers or any(
            text.startswith(BILLING) and "cc_is_subagent=true" in text for text in system
        ):
            return SideCall(SUB_AGENT)
        for opening, label in OWN_REQUESTS.items():
            if last.startswith(opening):
                return SideCall(label)
        if recorded.request.tool_names or len(bare) < len(recorded.user_texts):
            return None
        if last in ("quota", "count", "test", "Warmup"):
            return SideCall(PROBE)
        if "<session>" in last:
            return SideCall(TITLE)
        has_own_job = any(not text.startswith((BILLING, *IDENTITIES)) for text in system)
        return SideCall(HOUSEKEEPING) if has_own_job else None

    def read(self, recorded: RecordedRequest) -> list[MessagePart]:
        pieces: list[MessagePart] = []
        opening = True
        for piece in super().read(recorded):
            is_plan = piece.kind == "prompt" and piece.text.startswith(PLAN)
            if is_plan and (PLAN_ENDING in piece.text or (opening and _is_laid_out(piece.text))):
                plan, _, feedback = piece.text.partition(PLAN_FEEDBACK)
                pressed, added = plan_approval(plan)
                parts = [added, pressed, MessagePart("prompt", feedback)]
                pieces += placed(parts, piece.position)
            else:
                pieces.append(piece)
            opening = opening and piece.kind not in ("answer", "call")
        return pieces

    def read_message(self, message: Message) -> list[MessagePart]:
        pieces: list[MessagePart] = []
        for piece in super().read_message(message):
            last = pieces[-1] if pieces else context("")
            if piece.label == "Shell output" and last.kind == "local_command":
                last.output = piece.text
            elif piece.kind == "prompt" and not piece.correction and _expands(last):
                pieces.append(context(piece.text, EXPANSION))
            elif piece.kind == "prompt" and ASIDE in last.text[:100]:
                pieces.append(MessagePart("prompt", piece.text, "Side question"))
            elif piece.label == REFUSED:
                # The same words also end the refused call's result, with less clear edges.
                typed = piece.text.strip()
                pieces = [p for p in pieces if not (p.correction and p.text.startswith(typed))]
                pieces.append(correction(typed))
            elif piece.kind == "context":
                pieces += _with_file_notes(piece)
            else:
                pieces.append(piece)
        for piece in pieces:
            if piece.kind == "prompt":
                piece.text = _PASTE_TAG.sub("", piece.text)
        return pieces

    def read_system_text(self, text: str) -> list[MessagePart]:
        if text.startswith(BILLING):
            return []
        if any(opening in text for opening in MID_TURN):
            pieces = self.read_user_text(text)
            return [piece if piece.correction else context(piece.text) for piece in pieces]
        return super().read_system_text(text)

    def read_user_text(self, text: str) -> list[MessagePart]:
        if text.lstrip().startswith(self.summary_openings):
            return [MessagePart("summary", text)]
        pieces: list[MessagePart] = []
        # What follows a notification in the same text is the tool's advice about it.
        notifying = False
        for block in split_blocks(text, self.is_context):
            if block.tag and not block.inner.lstrip().startswith(MID_TURN):
                typed_before = any(piece.kind == "prompt" for piece in pieces)
                notifying = notifying or (block.tag in NOTIFYING_TAGS and not typed_before)
                pieces.append(context(block.whole, tag_label(block.tag)))
                continue
            for words in filter(None, map(str.strip, _BEFORE_MID_TURN.split(block.inner))):
                if words.startswith(MID_TURN):
                    pieces += _mid_turn(words)
                else:
                    pieces += [context(words)] if notifying else self._read_bare(words)
        return pieces

    def read_result(self, result: MessagePart) -> list[MessagePart]:
        if result.is_error and is_refusal(result.text, flagged=True):
            said = result.text.partition("user said:\n")[2].partition("\n\nNote: The user's")[0]
            return [result, correction(said.strip())] if said.strip() else [result]
        if not result.text.rstrip().endswith(f"</{REMINDER}>"):
            return [result]
        typed: list[MessagePart] = []
        for block in reversed(split_blocks(result.text, lambda tag: tag == REMINDER)):
            if not block.tag:
                break
            if block.inner.strip().startswith(MID_TURN):
                typed = _mid_turn(block.inner.strip()) + typed
            elif _FILE_NOTE.match(block.whole) or f"<{NOTIFICATION}>" in block.inner:
                typed = [context(block.whole), *typed]
        return [result, *typed]

    def exit_status(self, result: MessagePart, output: Output) -> int | None:
        if result.is_error:
            return output.exit_status
        return None if self.still_running(result) else 0

    def still_running(self, result: MessagePart) -> str:
        found = _IN_BACKGROUND.search(result.text[-1500:]) if result.name == "Bash" else None
        return found[1] if found else ""

    def polled(self, call: MessagePart) -> str:
        arguments = as_dict(call.arguments)
        if call.name in ("TaskOutput", "BashOutput"):
            return as_text(arguments.get("task_id") or arguments.get("bash_id"))
        found = _OUTPUT_FILE.search(as_text(arguments.get("file_path") or arguments.get("command")))
        return found[1] if found else ""

    def _read_bare(self, text: str) -> list[MessagePart]:
        if text.startswith(REFUSED):
            said = text.removeprefix(REFUSED).strip()
            return [MessagePart("prompt", said, label=REFUSED)] if said else []
        if text.startswith(ASIDE):
            added, _, typed = text.partition("The question:\n")
            return [context(added), MessagePart("prompt", typed)]
        if text.startswith("<bash-input>"):
            output = _shell_output(text) if "<bash-stdout>" in text else None
            return [MessagePart("local_command", "!" + inside(text, "bash-input"), output=output)]
        if text.startswith(("<bash-stdout>", "<bash-stderr>")):
            return [context(_shell_output(text), "Shell output")]
        if text.startswith("<user-memory-input>"):
            return [MessagePart("local_command", "#" + inside(text, "user-memory-input"))]
        if _FROM_HOOK.match(text) or _FILE_NOTE.match(text):
            return [context(text)]
        if text.startswith(("<command-name>", "<command-message>")):
            name = inside(text, "command-name").removeprefix("/")
            # A command that expands into a prompt names its message first.
            label = "Custom command" if text.startswith("<command-message>") else ""
            typed = f"/{name} {inside(text, 'command-args')}"
            return [MessagePart("local_command", typed, label=label, starts_work=bool(label))]
        return super().read_user_text(text)


def _expands(piece: MessagePart) -> bool:
    """Whether the next text is the body of a custom command or a skill."""
    is_skill = piece.kind == "result" and piece.text.startswith("Launching skill:")
    return is_skill or piece.label == "Custom command"


def _is_laid_out(plan: str) -> bool:
    """Older releases add no ending. They leave a blank line, and the model's plan has headings."""
    return plan.startswith(f"{PLAN}\n") and "\n#" in plan


def _with_file_notes(added: MessagePart) -> list[MessagePart]:
    """Set apart the notes that a file has changed, and note a command's ending."""
    text = added.text
    if f"<{NOTIFICATION}>" in text and (ended := _ENDED.search(inside(text, "summary")[-100:])):
        added.ended = inside(text, "task-id"), int(ended[1])
    notes = list(_FILE_NOTE.finditer(text)) if any(words in text for words in FILE_CHANGED) else []
    if not notes:
        return [added]
    ends = [*(note.start() for note in notes[1:]), len(text)]
    changes = [
        outside_change(text[note.start() : end], note[1])
        for note, end in zip(notes, ends, strict=True)
    ]
    return [replace(added, text=text[: notes[0].start()]), *changes]


def _shell_output(text: str) -> str:
    return f"{inside(text, 'bash-stdout')}\n{inside(text, 'bash-stderr')}".strip()


def _mid_turn(text: str) -> list[MessagePart]:
    typed = text.partition(":")[2].strip()
    before, _, advice = typed.rpartition("\n\n")
    is_advice = advice.startswith(MID_TURN_ADVICE) or (
        len(advice) >= MIN_ADVICE_CHARS and "\n" not in advice
    )
    return [correction(before), context(advice)] if before and is_advice else [correction(typed)]


def _setup(route: Route) -> Setup:
    env = {
        "ANTHROPIC_BASE_URL": route.url,
        "ANTHROPIC_AUTH_TOKEN": KEY,
        # Each of these, left over from the candidate's own work, would bypass the gateway.
        "ANTHROPIC_API_KEY": "",
        **{f"CLAUDE_CODE_USE_{cloud}": "" for cloud in CLOUD_SWITCHES},
    }
    if route.provider.limits_betas:
        env["CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"] = "1"
    if route.pinned:
        env["ANTHROPIC_MODEL"] = route.model
        for size in ("haiku", "sonnet", "opus"):
            if not route.access.allows(f"claude-{size}-\N{SNOWMAN}"):
                env[f"ANTHROPIC_DEFAULT_{size.upper()}_MODEL"] = route.model
    path = ".hermes/claude.json"
    return Setup(files={path: json_file({"env": env})}, launch=("claude", "--settings", path))


TOOL = CodingTool(
    slug="claude-code",
    name="Claude Code",
    kinds=("anthropic",),
    configure=_setup,
    parser=ClaudeCode(),
    named_by_header={"claude-(cli|code)": "Claude Code"},
)
