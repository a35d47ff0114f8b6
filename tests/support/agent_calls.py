"""A sample agent whose tool calls are recorded at chosen times."""

from datetime import timedelta

from assessments.transcript.derive import derive_turns
from proxy.archive import persist
from tests.support.dialogues import Call, Result, model, system, user, wire
from tests.support.sessions import wire_entries


class Agent:
    """Times are seconds after Start. A call is proposed at its time, and answered `lasts` later."""

    def __init__(self, enrollment):
        self.enrollment, self.calls = enrollment, 0

    def at(self, seconds):
        return self.enrollment.started_at + timedelta(seconds=seconds)

    def edit(self, seconds, path, old, new, **options):
        arguments = {"path": f"/work/p/{path}", "old_string": old, "new_string": new}
        return self.call(seconds, "edit", arguments, **options)

    def write(self, seconds, path, content, **options):
        arguments = {"path": f"/work/p/{path}", "content": content}
        return self.call(seconds, "write", arguments, **options)

    def run(self, seconds, command, **options):
        return self.call(seconds, "bash", {"command": command}, **{"result": "done", **options})

    def call(self, seconds, name, arguments, lasts=1, result="Edit applied successfully."):
        """Returns the call's turn."""
        self.store(seconds, name, arguments, lasts, result)
        derive_turns(self.enrollment)
        return self.enrollment.turns.filter(
            kind__in=["edit", "command"], at=self.at(seconds)
        ).last()

    def store(self, seconds, name, arguments, lasts=1, result="Edit applied successfully."):
        self.calls += 1
        call = Call(name, arguments, f"call-{self.calls}")
        asked = [system("Working directory: /work/p"), user(f"Sample step {self.calls}.")]
        answered = [*asked, model(call), user(Result(result, call.id))]
        headers = {"user-agent": "sample-agent/1.0", "x-session-id": f"sample-{self.calls}"}
        for time, history, reply in (
            (seconds - 1.5, asked, call),
            (seconds + lasts, answered, "OK"),
        ):
            sent = wire(history, reply, headers=headers, id=f"reply-{time}")
            persist.store(self.enrollment.pk, wire_entries(self.enrollment, sent, self.at(time)))
