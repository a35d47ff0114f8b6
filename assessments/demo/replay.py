"""Sending a scripted session through the real gateway."""

from typing import NamedTuple

import httpx

from assessments.demo.provider import CUE_HEADER, DemoProvider
from assessments.demo.scripts import Script, Step, Task, apply_edit
from assessments.demo.tools import TOOLS
from assessments.lib.errors import Refused
from proxy.protocols.messages import Part

_CHARACTERS_A_SECOND = 90
# Reading a proposal and approving it.
_SECONDS_BETWEEN_CALLS = 100


class Timing(NamedTuple):
    """When a call is said to begin, in seconds since Start, and how long it is said to take."""

    at: float
    seconds: float


def play(script: Script, task: Task, provider: DemoProvider, gateway: httpx.Client) -> list[Timing]:
    """`gateway` holds the candidate's key. Returns one timing for each call made."""
    tool, project = TOOLS[script.tool](), dict(task.files)
    timings: list[Timing] = []
    clock = 0.0
    for step in script.steps:
        clock = max(clock, step.at * 60)
        if step.prompt or step.pastes_brief:
            tool.add_prompt(step.prompt or task.brief)
        elif step.typed:
            tool.add_prompt(f"<bash-input>{step.typed}</bash-input>")
            tool.add_prompt(f"<bash-stdout>{step.output}</bash-stdout>")
        elif not step.by_hand:
            call = tool.call(step)
            parts = [*_words(step), *([call] if call else [])]
            headers = tool.headers | {CUE_HEADER: provider.cue(parts)}
            reply = gateway.post(tool.path, json=tool.request(), headers=headers)
            if reply.is_success == step.overloaded:
                raise Refused(f"A sample call was answered {reply.status_code}: {reply.text[:300]}")
            seconds = 1.5 + len(step.think + step.say + step.old + step.new) / _CHARACTERS_A_SECOND
            timings.append(Timing(clock, seconds))
            clock += seconds + (_SECONDS_BETWEEN_CALLS if step.edit or step.run else 2)
            if parts:
                tool.add_reply(parts)
            if call:
                tool.add_result(call, step, tool.outcome(step, project))
        apply_edit(project, step)
    return timings


def _words(step: Step) -> list[Part]:
    return [part for part in (Part("reasoning", step.think), Part("text", step.say)) if part.text]
