"""A judgement as plain data, for the API and the pages alike."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from assessments import masking
from assessments.judge import results, tournament
from assessments.judge.reasoning import reasoning_of
from assessments.judge.standings import Place, Standings, progress
from assessments.llm import ledger
from assessments.models.judge import Comparison, JudgeEntry, Judgement
from assessments.models.staff import User

Report = dict[str, Any]


def status(judgement: Judgement) -> Report:
    """How the run is going. It holds no opinion, so it need not be hidden from anyone."""
    spent = ledger.spent(judgement.budget_name)
    return {
        "id": judgement.pk,
        "assessment": judgement.assessment.slug if judgement.assessment else None,
        "state": judgement.state,
        "error": judgement.error,
        "progress": progress(judgement),
        "cost": {
            "estimate_micros": judgement.estimate_micros,
            "estimate_tokens": judgement.estimate_tokens,
            "cap_micros": judgement.cap_micros,
            "cap_tokens": judgement.cap_tokens,
            "spent_micros": spent.micros,
            "spent_tokens": spent.tokens,
        },
        "created_at": judgement.created_at,
        "finished_at": judgement.finished_at,
    }


def result(standings: Standings, reader: User) -> Report:
    """The status, and from the end of the run the ranking: a part of one would mislead."""
    agreed, pairs = tournament.order_agreement(standings.wins)
    report = status(standings.judgement) | {
        "advisory": results.ADVISORY,
        "set_aside": [
            {"id": e.key, "reason": masker(reader, e)(e.set_aside)} for e in standings.set_aside
        ],
        "flags": [
            {"id": e.key, "passages": list(map(masker(reader, e), e.flags))}
            for e in standings.entries
            if e.flags
        ],
        "order_agreement": {"agreed": agreed, "pairs": pairs, "no_verdict": standings.unanswered},
        "no_result": standings.has_no_verdict,
        "winner": None,
        "ranking": [],
        "reasoning": "",
        "reasoning_by_model": False,
        "reasoning_problem": "",
        "scorecard_agreement": None,
    }
    if standings.judgement.state != Judgement.State.DONE:
        return report
    reasoning = reasoning_of(standings)
    agreement = results.scorecard_agreement(standings)
    questions = results.interview_questions(standings)
    winner = standings.winner
    return report | {
        "winner": None if winner is None else standings.groups[winner][0].key,
        "ranking": [
            _place(place)
            | {
                "questions": masking.mask_values(questions.get(place.entry.solution, []), mask),
                "cuts": masking.mask_values(place.entry.cuts, mask),
                "scorecard_mean": agreement.scores.get(place.entry.key),
            }
            for place in standings.ranking
            for mask in [masker(reader, place.entry, *place.identical_to)]
        ],
        "reasoning": masker(reader, *standings.entries)(str(reasoning.account)),
        "reasoning_by_model": reasoning.by_model,
        "reasoning_problem": reasoning.problem,
        "scorecard_agreement": {
            "candidates": len(agreement.scores),
            "correlation": agreement.correlation,
        },
    }


def comparison(standings: Standings, judged: Comparison, reader: User) -> Report:
    # By solution, since the entry that was compared may have left and its twin stayed.
    groups = [standings.groups[entry.solution] for entry in (judged.first, judged.second)]
    first, second = (group[0].key for group in groups)
    return {
        "id": judged.pk,
        "first": first,
        "second": second,
        "chose": {"A": first, "B": second}.get(judged.choice),
        "reflection": masking.mask_values(
            judged.reflection, masker(reader, *groups[0], *groups[1])
        ),
        "tools_used": judged.tools_used,
        "model": judged.model,
        "prompt_version": judged.prompt_version,
    }


def masker(reader: User, *entries: JudgeEntry) -> Callable[[str], str]:
    """For text from these entries' diffs, or about them: in blind review it may name nobody."""
    authors = [entry.enrollment for entry in entries if entry.enrollment]
    masks = [masking.masker(author) for author in authors if masking.is_blind(reader, author)]
    return lambda text: reduce(lambda masked, mask: mask(masked), masks, text)


def _place(place: Place) -> Report:
    rating = place.rating
    return {
        "id": place.entry.key,
        "solution": place.entry.solution,
        "rank": rating.rank,
        "best_rank": rating.best_rank,
        "worst_rank": rating.worst_rank,
        "strength": round(rating.strength, 3),
        "standard_error": round(rating.standard_error, 3),
        "chance_best": rating.chance_best,
        "won": place.record.won,
        "tied": place.record.tied,
        "lost": place.record.lost,
        "identical_to": [twin.key for twin in place.identical_to],
    }
