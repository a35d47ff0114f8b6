"""The judge's results as pages: the ranking, and each comparison side by side."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render

from assessments import access, masking
from assessments.diffs.display import readable, show_hunks
from assessments.judge import reports, results
from assessments.judge.entries import patch_of, unjudged
from assessments.judge.patches import excerpt
from assessments.judge.standings import Standings
from assessments.models.judge import Comparison, JudgeEntry, Judgement
from assessments.models.staff import User

REFLECTION = {
    "unexpected_outcomes": "Unexpected outcomes",
    "relevant_instructions": "Relevant instructions",
    "scenario_analysis": "Scenario analysis",
    "synthesis": "Synthesis",
}


@dataclass(frozen=True)
class Meeting:
    """One pair, from the side of one of them."""

    other: int
    other_name: str
    outcome: str


@access.staff_page
def latest_run(request: HttpRequest, slug: str) -> HttpResponse:
    user = access.staff_user(request)
    assessment = access.open_assessment(request, slug)
    if judgement := assessment.judgements.first():
        return redirect("judge-run", judgement.pk)
    if user.is_admin:
        return redirect("judge-start", slug)
    context = {"title": "The judge", "tab": "judge", "assessment": assessment}
    return render(request, "judge/none.html", context)


@access.staff_page
def run_page(request: HttpRequest, judgement_id: UUID) -> HttpResponse:
    user = access.staff_user(request)
    judgement = _judgement(request, judgement_id)
    standings = Standings(judgement)
    context: dict[str, Any] = {
        "title": "The judge",
        "tab": "judge",
        "judgement": judgement,
        "assessment": judgement.assessment,
        "advisory": results.ADVISORY,
        "hidden": results.why_hidden(user, standings),
        "report": reports.status(judgement),
    }
    if judgement.assessment:
        others = judgement.assessment.judgements.exclude(pk=judgement.pk)
        context["other_runs"] = others.values("pk", "created_at", "state")[:10]
        context["late"] = len(unjudged(judgement)) if user.is_admin else 0
    if not context["hidden"]:
        results.record_reading(access.actor_of(request), standings)
        context |= _results(standings, user)
    return render(request, "judge/run.html", context)


@access.staff_page
def run_progress(request: HttpRequest, judgement_id: UUID) -> HttpResponse:
    status = reports.status(_judgement(request, judgement_id))
    progress = status["progress"]
    return JsonResponse({"state": status["state"], "done": progress.done, "total": progress.total})


@access.staff_page
def comparison_page(
    request: HttpRequest, judgement_id: UUID, left: int, right: int
) -> HttpResponse:
    user = access.staff_user(request)
    standings = Standings(_judgement(request, judgement_id))
    if reason := results.why_hidden(user, standings):
        raise PermissionDenied(reason)
    pair = [left, right]
    if not {(left, right), (right, left)} & standings.choices.keys():
        raise Http404("These two have not been compared.")
    people = [e.enrollment for n in pair for e in standings.groups[n] if e.enrollment]
    for person in people:
        access.open_session(request, person.pk)
    sides = {number: _side(standings, number, user) for number in pair}
    judged = standings.finished.filter(first__solution__in=pair, second__solution__in=pair)
    outcome = _outcome(standings, left, right)
    context = {
        "title": " and ".join(side["name"] for side in sides.values()),
        "judgement": standings.judgement,
        "assessment": standings.judgement.assessment,
        "advisory": results.ADVISORY,
        "sides": list(sides.values()),
        "outcome": outcome,
        "preferred": {"won": sides[left], "lost": sides[right]}.get(outcome),
        "orders": [
            _order(reports.comparison(standings, c, user)["reflection"], c, sides)
            for c in sorted(judged, key=lambda c: c.first.solution != left)
        ],
    }
    return render(request, "judge/comparison.html", context)


def _judgement(request: HttpRequest, judgement_id: UUID) -> Judgement:
    visible = results.visible_judgements(access.staff_user(request))
    return get_object_or_404(visible.select_related("assessment"), pk=judgement_id)


def _name(entry: JudgeEntry, user: User) -> str:
    if entry.enrollment is None:
        return entry.key
    return masking.display_name(entry.enrollment, blind=masking.is_blind(user, entry.enrollment))


def _results(standings: Standings, user: User) -> dict[str, Any]:
    report = reports.result(standings, user)
    entries = {entry.key: entry for entry in standings.entries}
    names = {n: ", ".join(_name(e, user) for e in group) for n, group in standings.groups.items()}
    flagged = {row["id"] for row in report["flags"]}
    for row in report["ranking"] + report["set_aside"] + report["flags"]:
        entry = entries[row["id"]]
        row |= {"name": _name(entry, user), "enrollment_id": entry.enrollment_id}
    for place in report["ranking"]:
        place["flagged"] = place["id"] in flagged
        place["meetings"] = _meetings(standings, place["solution"], names)
    text = results.with_names(report["reasoning"], standings, lambda entry: _name(entry, user))
    summary, _, justification = text.partition("\n\n---\n\n")
    return {
        "report": report,
        "winner": names[standings.winner] if report["winner"] and standings.winner else "",
        "summary": summary,
        "has_questions": any(place["questions"] for place in report["ranking"]),
        "justification": justification,
        # Before the end there is no ranking to hang the comparisons on.
        "so_far": []
        if report["ranking"]
        else [
            (number, name, meetings)
            for number, name in names.items()
            if (meetings := _meetings(standings, number, names))
        ],
    }


def _meetings(standings: Standings, solution: int, names: dict[int, str]) -> list[Meeting]:
    return [
        Meeting(other, name, outcome)
        for other, name in names.items()
        if (outcome := _outcome(standings, solution, other)) != "waiting"
    ]


def _outcome(standings: Standings, solution: int, other: int) -> str:
    choices = standings.choices.get((solution, other)), standings.choices.get((other, solution))
    if None in choices:
        return "waiting"
    return "won" if choices == ("A", "B") else "lost" if choices == ("B", "A") else "tied"


def _side(standings: Standings, solution: int, user: User) -> dict[str, Any]:
    entry = standings.groups[solution][0]
    mask = reports.masker(user, *standings.groups[solution])
    shown = excerpt(patch_of(entry).files, standings.judgement.patch_room)
    return {
        "solution": solution,
        "name": ", ".join(_name(twin, user) for twin in standings.groups[solution]),
        "enrollment_id": entry.enrollment_id,
        "cuts": [mask(cut) for cut in shown.cuts],
        "flags": [mask(passage) for passage in entry.flags],
        "paths": [mask(change.path) for change in shown.files],
        "files": [
            {
                "path": readable(mask(change.path)),
                "change": change,
                "hunks": show_hunks(change, mask),
            }
            for change in shown.files
        ],
    }


def _order(
    reflection: dict[str, Any], judged: Comparison, sides: dict[int, dict[str, Any]]
) -> dict[str, Any]:
    shown = {"A": sides[judged.first.solution], "B": sides[judged.second.solution]}

    def anchor(cited: dict[str, Any]) -> str:
        side = shown[cited["patch"]]
        if cited["path"] not in side["paths"]:
            return ""
        return f"s{side['solution']}-f{side['paths'].index(cited['path']) + 1}-L{cited['line']}"

    return {
        "judged": judged,
        "shown": shown,
        "chosen": shown.get(judged.choice),
        "paragraphs": [
            (title, reflection[key]) for key, title in REFLECTION.items() if reflection.get(key)
        ],
        "evidence": [cited | {"anchor": anchor(cited)} for cited in reflection.get("evidence", ())],
        "questions": [
            (shown[step["patch"]]["name"], step["question"])
            for step in reflection.get("next_steps", ())
        ],
    }
