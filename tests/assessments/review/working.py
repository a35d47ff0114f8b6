"""A session of prompts and calls, with an exchange every 20 seconds from Start."""

from tests.support.dialogues import Call, Result, model, user, wire
from tests.support.sessions import load_session


def work(candidate, *steps):
    """A step is a prompt, or a call with its result."""
    history, wires = [], []
    for number, step in enumerate(steps):
        if isinstance(step, str):
            if history:
                wires.append(wire(history, "Done."))
                history.append(model("Done."))
            history.append(user(step))
        else:
            call = Call(*step[:2], f"call-{number}")
            wires.append(wire(history, call))
            history += [model(call), user(Result(step[2], call.id))]
    load_session(candidate, [*wires, wire(history, "Done.")])
