"""Cursor, whose servers make the call and put what the person typed in `<user_query>`."""

from assessments.coding_tools.parser import ToolParser
from assessments.transcript.parts import PROBE, RecordedRequest, SideCall


class Cursor(ToolParser):
    name = "cursor"
    user_agents = ("Cursor/",)
    context_tags = ("rules", "agent_skills", "agent_transcripts", "timestamp", "cursor_commands")
    summary_openings = ("[Previous conversation summary]", "<summary>")

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if recorded.last_user_text.startswith(("Test prompt using", "Testing. Just say hi")):
            return SideCall(PROBE)
        return super().side_call(recorded)
