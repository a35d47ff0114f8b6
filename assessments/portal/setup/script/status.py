"""`status`: whether the tool can get through, what is recorded, and what is waiting."""

from __future__ import annotations

import argparse
import json
import shutil
import urllib.parse

from assessments.portal.setup.script.client import Refusal, call, fetch
from assessments.portal.setup.script.clock import parse_time, stamp
from assessments.portal.setup.script.files import ME, Json, Stop, locked, read_json, saved
from assessments.portal.setup.script.hooks import has_hooks, waiting_events
from assessments.portal.setup.script.selection import describe_left_out
from assessments.portal.setup.script.sender import Sender
from assessments.portal.setup.script.spool import (
    PROBLEM_FILE,
    known_terms,
    read_journal,
    refresh_terms,
    waiting_records,
)
from assessments.portal.setup.script.terminal import counted, printable

PROBE_PROMPT = "Reply with OK."
NEW_KEY = "If your page offers Replace my key, press it and run the set-up again with the new one."
TELL_THEM = "Tell whoever invited you, before you start."
TRY_AGAIN = f"This is not your fault. Try again in a minute. If it lasts: {TELL_THEM.lower()}"
OTHER_MODEL = (
    f"Run the set-up again with --model and a model that is allowed. Or else {TELL_THEM.lower()}"
)
ADVICE = {
    400: OTHER_MODEL,
    401: f"Your key is good, so the provider refused the hiring team's account. {TELL_THEM}",
    402: f"A budget is spent. {TELL_THEM}",
    403: OTHER_MODEL,
    404: OTHER_MODEL,
}


def status_command(args: argparse.Namespace) -> int:
    state, healthy = saved(), True
    try:
        me = call(state, "", timeout=15)
        Sender().send(10)
        refresh_terms(state, 15)
    except Stop as error:
        rejected = isinstance(error, Refusal) and error.status == 401
        advice = NEW_KEY if rejected else "Check your network, VPN and proxy, then try again."
        show("Server", f"{error} {advice}")
        healthy = False
    else:
        show("Assessment", f"{me['title']}: {describe_time(me)}")
        show("Recorded", me["recording"])
        if me["recorded"]:
            healthy = check_tool(state, me, args.check)
    show_spool(state, online=healthy)
    return 0 if healthy else 1


def show(label: str, text: str) -> None:
    print(f"{label + ':':<12}{printable(text)}", flush=True)


def describe_time(me: Json) -> str:
    if me["state"] == "consented":
        return "not started."
    if me["state"] == "started" and me["seconds_left"] is not None:
        return f"{counted(me['seconds_left'] // 60, 'minute')} left."
    return "time has run out." if me["state"] == "expired" else f"{me['state']}."


def check_tool(state: Json, me: Json, asked: bool) -> bool:
    """Make one small call as the candidate's tool would. After Start, only when asked."""
    name, probe = state.get("name") or "Your tool", state.get("probe")
    installed = not state["launch"] or bool(shutil.which(state["launch"][0]))
    if not installed:
        show("Tool", f"{state['launch'][0]} is not installed, or is not on your PATH.")
    if me["closed_reason"]:
        show("Model", me["closed_reason"])
    elif not probe or probe["model"] == "MODEL_NAME":
        show("Model", "Not tried. To try one, run the set-up again with --tool and --model.")
    elif not (asked or me["state"] == "consented"):
        show("Model", f"Not tried, since you have started. To try it: {ME} status --check")
    else:
        try:
            try_model(state, probe["protocol"], probe["model"])
        except Stop as error:
            advice = (
                ADVICE.get(error.status, TRY_AGAIN) if isinstance(error, Refusal) else TRY_AGAIN
            )
            show("Model", f"{probe['model']} did not answer as {name} needs. {error}")
            show("What to do", advice)
            return False
        show("Model", f"{probe['model']} answered through your key, in the protocol of {name}.")
    return True


def try_model(state: Json, protocol: str, model: str) -> None:
    said, headers = [{"role": "user", "content": PROBE_PROMPT}], {}
    body: Json
    if protocol == "anthropic":
        path, body = "/v1/messages", {"model": model, "max_tokens": 16, "messages": said}
        headers["anthropic-version"], expected = "2023-06-01", "content"
    elif protocol == "openai-responses":
        path, body = "/v1/responses", {"model": model, "input": said, "store": False}
        expected = "output"
    elif protocol == "gemini":
        path = f"/v1beta/models/{urllib.parse.quote(model)}:generateContent"
        body = {"contents": [{"role": "user", "parts": [{"text": PROBE_PROMPT}]}]}
        expected = "candidates"
    else:
        path, body, expected = "/v1/chat/completions", {"model": model, "messages": said}, "choices"
    headers["Content-Type"] = "application/json"
    reply = fetch(state, path, json.dumps(body).encode(), headers, 90)
    if f'"{expected}"'.encode() not in reply:
        raise Stop(f"The reply was not a model's: {reply[:200].decode(errors='replace')}")


def show_spool(state: Json, online: bool) -> None:
    terms = known_terms()
    show("Snapshots", describe_snapshots(terms))
    if terms.get("enabled"):
        limits, records = terms["limits"], [record for _, record in read_journal(0)]
        with locked("watching", 0) as idle:
            show("Watching", f"No. Start `{ME} run` or `watch`." if idle else "Yes.")
        show("Arrived", describe_arrivals(terms))
        show(
            "Limits",
            f"{limits['file_bytes'] / 1e6:g} MB a file, {limits['project_bytes'] / 1e6:g} MB and "
            f"{limits['files']:,} files in all. Nothing that git ignores is sent.",
        )
        for name, record in {r["worktree"]: r for r in records if "tree" in r}.items():
            if name:
                show("Worktree", record["root"])
            if record["left_out"]:
                show("Left out", describe_left_out(record["left_out"], shown=50))
    if state.get("hooks"):
        show("Hooks", "Installed." if has_hooks(state) else "Missing. Run the set-up again.")
    show("Waiting", f"{describe_waiting() or 'Nothing'}.")
    for part, problem in read_json(PROBLEM_FILE).items():
        if problem and (online or part != "sending"):
            show("Problem", problem)


def describe_snapshots(terms: Json) -> str:
    if not terms:
        return "No snapshots are taken until Hermes has been reached."
    if not terms["enabled"]:
        return "No snapshots are taken: the notice that you accepted does not name them."
    if not terms["accepts_from"]:
        return "Snapshots begin when you press Start."
    if terms["accepts_until"]:
        return "Snapshots have ended, since you submitted or your time ran out."
    return "Your files, commits and worktrees are recorded while `run` or `watch` is running."


def describe_arrivals(terms: Json) -> str:
    if not terms["last_received_at"]:
        return "No snapshot yet."
    seconds = int(max(0, stamp(terms["sync"])["server"] - parse_time(terms["last_received_at"])))
    ago = counted(seconds, "second") if seconds < 120 else counted(seconds // 60, "minute")
    return f"{counted(terms['count'], 'snapshot')}. The last one arrived {ago} ago."


def describe_waiting() -> str:
    terms = known_terms()
    # What is taken before Start is never sent.
    kinds = [record["kind"] for record in waiting_records() if terms.get("accepts_from")]
    numbers = {
        "snapshot": kinds.count("snapshot"),
        "test run": kinds.count("test"),
        "editor event": len(waiting_events()),
    }
    return ", ".join(counted(number, noun) for noun, number in numbers.items() if number)
