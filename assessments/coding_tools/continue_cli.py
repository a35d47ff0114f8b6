"""Continue, which flags no failed call and writes the person's shell commands as the model's."""

from itertools import pairwise

from assessments.coding_tools.parser import ToolParser
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup, json_file
from assessments.transcript.outcomes import Output
from assessments.transcript.parts import COMPACTION, MessagePart, RecordedRequest, SideCall

COMPACTED = "Chat history compacted successfully."


class Continue(ToolParser):
    name = "continue"
    user_agents = ("Continue",)
    system_openings = ("You are an agent in the Continue CLI",)
    prompt_tags = ()
    context_tags = ("context",)
    guesses_tags = False
    expansions = {"Please analyze this repository and create a comprehensive": "/init"}

    def recognises(self, recorded: RecordedRequest) -> bool:
        # Its User-Agent is that of a minified OpenAI SDK, and changes with each build.
        return super().recognises(recorded) or {"Checklist", "Fetch", "Bash"} <= set(
            recorded.request.tool_names
        )

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if recorded.last_user_text.startswith(
            "Please provide a concise summary of our conversation"
        ):
            return SideCall(COMPACTION)
        return super().side_call(recorded)

    def read(self, recorded: RecordedRequest) -> list[MessagePart]:
        pieces = super().read(recorded)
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

    def edit_applied(self, output: Output, path: str) -> bool | None:
        return output.text.lstrip().startswith("Successfully")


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
    caveat=("This sets up Continue's command line, not its editor extension."),
    parser=Continue(),
    named_by_header={"continue": "Continue"},
    named_by_prompt={
        "You are an agent in the Continue CLI": "Continue",
        "<important_rules>": "Continue",
    },
)
