"""Sending a scripted session through the real gateway."""

import httpx

from assessments.demo.provider import CUE_HEADER, DemoProvider
from assessments.demo.scripts import Script, Step, apply_edit
from assessments.demo.task import sample_task, starter_project
from assessments.demo.tools import TOOLS
from assessments.lib.errors import Refused
from proxy.protocols.messages import Part


def play(script: Script, provider: DemoProvider, gateway: httpx.Client) -> None:
    """`gateway` holds the candidate's key. It gets one call for each reply in the script."""
    tool, project = TOOLS[script.tool](), starter_project()
    for step in script.steps:
        if step.prompt or step.pastes_brief:
            tool.add_prompt(step.prompt or sample_task().brief)
        elif step.is_reply:
            call = tool.call(step)
            parts = [*_words(step), *([call] if call else [])]
            headers = tool.headers | {CUE_HEADER: provider.cue(parts)}
            reply = gateway.post(tool.path, json=tool.request(), headers=headers)
            if not reply.is_success:
                raise Refused(f"A sample call was answered {reply.status_code}: {reply.text[:300]}")
            tool.add_reply(parts)
            if call:
                tool.add_result(call, step, tool.outcome(step, project))
        apply_edit(project, step)


def _words(step: Step) -> list[Part]:
    return [part for part in (Part("reasoning", step.think), Part("text", step.say)) if part.text]
