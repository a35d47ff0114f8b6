"""Continue, which keeps its additions in the system message and flags no failed call."""

from assessments.transcript.outcomes import Output
from assessments.transcript.pieces import COMPACTION, Piece, Sent, SideCall
from assessments.transcript.tools.base import Habits


class Continue(Habits):
    name = "continue"
    user_agents = ("Continue",)
    system_openings = ("You are an agent in the Continue CLI",)
    prompt_tags = ()
    context_tags = ("context",)

    def recognises(self, sent: Sent) -> bool:
        # Its User-Agent is that of a minified OpenAI SDK, and changes with each build.
        return super().recognises(sent) or {"Checklist", "Fetch", "Bash"} <= set(
            sent.request.tool_names
        )

    def side_call(self, sent: Sent) -> SideCall | None:
        if sent.last_user_text.startswith("Please provide a concise summary of our conversation"):
            return SideCall(COMPACTION)
        return super().side_call(sent)

    def read(self, sent: Sent) -> list[Piece]:
        pieces = super().read(sent)
        first = next((piece for piece in pieces if piece.kind != "context"), None)
        # Compaction leaves the model's summary as the first message.
        if first and first.kind == "answer":
            first.kind = "summary"
        return pieces

    def edit_applied(self, output: Output, path: str) -> bool | None:
        return output.text.lstrip().startswith("Successfully")
