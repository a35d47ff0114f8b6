"""Cline, which may deliver its last answer as a call."""

from assessments.transcript.actions import Action, Answer
from assessments.transcript.outcomes import is_refusal
from assessments.transcript.pieces import COMPACTION, Piece, Sent, SideCall
from assessments.transcript.tags import inside
from assessments.transcript.tools.base import Habits, correction

ANSWER_ARGUMENTS = {
    "submit_and_exit": "summary",
    "attempt_completion": "result",
    "plan_mode_respond": "response",
}


class Cline(Habits):
    name = "cline"
    user_agents = ("Cline", "cline")
    system_openings = ("You are Cline",)
    prompt_tags = ("user_input", "task", "user_message", "feedback", "answer")
    context_openings = ("[SYSTEM]", "[ERROR] You did not use a tool", "# task_progress", "# TODO")
    summary_openings = ("Context summary:", "This session is being continued")

    def side_call(self, sent: Sent) -> SideCall | None:
        if not sent.request.tool_names and sent.system_opens_with("Summarize"):
            return SideCall(COMPACTION)
        return super().side_call(sent)

    def read_result(self, result: Piece) -> list[Piece]:
        opening = result.text[:200]
        if is_refusal(opening) or "The user has provided feedback" in opening:
            return [result, correction(inside(result.text, "feedback"))]
        return [result]

    def call_actions(self, call: Piece) -> list[Action]:
        if call.name in ANSWER_ARGUMENTS and isinstance(call.arguments, dict):
            text = call.arguments.get(ANSWER_ARGUMENTS[call.name])
            if isinstance(text, str):
                return [Answer(text)]
        return super().call_actions(call)
