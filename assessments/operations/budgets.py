"""A budget to propose for each candidate, and the most that a round can cost."""

import math
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import islice

from assessments.assistant import configuration
from assessments.enrollment import spend_cap
from assessments.lib.formatting import dollars
from assessments.models.assessment import Assessment
from assessments.models.enrollment import State
from proxy import pricing
from proxy.model_names import is_glob
from proxy.models import Upstream
from proxy.protocols.messages import Usage

# An agent's call, which is mostly history read from the cache. At $5 for a million tokens in and
# $25 out, a minute of them costs $0.30: a real take-home of 40 minutes cost $12.
_CALL = Usage(
    input_tokens=52_000, cached_input_tokens=50_000, cache_write_tokens=2000, output_tokens=900
)
CALLS_A_MINUTE = 5
USUAL_MINUTE_MICROS = 300_000
HEADROOM = 1.5
# Without a time limit, or with one of days, nobody works much longer than this.
USUAL_MINUTES, MAX_MINUTES = 120, 240
MAX_MODELS_PRICED = 10
_STEP_MICROS = 5_000_000


def proposed_budget(assessment: Assessment, upstreams: Iterable[Upstream] | None = None) -> int:
    minutes = min(assessment.duration_minutes or USUAL_MINUTES, MAX_MINUTES)
    providers = assessment.upstreams.all() if upstreams is None else upstreams
    wanted = HEADROOM * minutes * _minute_micros(assessment.allowed_models, providers)
    return max(math.ceil(wanted / _STEP_MICROS), 1) * _STEP_MICROS


def advice(assessment: Assessment) -> str:
    minutes = min(assessment.duration_minutes or USUAL_MINUTES, MAX_MINUTES)
    budget = dollars(proposed_budget(assessment))
    return f"For {minutes} minutes of work with the allowed models, we propose {budget}."


def greatest_cost(assessment: Assessment, new_count: int) -> str:
    """In words: what has been spent, and all that those who can still work may spend."""
    if assessment.budget_micros is None:
        return f"With no budget in dollars, this round's cost has no limit. {advice(assessment)}"
    own_calls = _own_calls_micros(assessment)
    open_states = [State.INVITED, State.CONSENTED, State.STARTED]
    rows = assessment.enrollments.filter(state__in=open_states, revoked_at=None)
    budgets = [
        max((assessment.budget_micros if own is None else own) - (used or 0), 0)
        for own, used in rows.values_list("budget_micros", "summary__cost_micros")
    ] + [assessment.budget_micros] * new_count
    most = spend_cap.spent(assessment) + sum(budgets) + len(budgets) * own_calls
    words = f"If everyone spends their whole budget, this round costs {dollars(most)}."
    if assessment.model_analysis:
        unlimited = "Analysis, which has no limit, and comparisons"
        more = unlimited if assessment.analysis_budget_micros is None else "Comparisons"
        words += f" {more} of solutions come on top."
    if (cap := assessment.spend_cap_micros) is not None and cap < most:
        words += f" New starts stop at its cap of {dollars(cap)}."
    return words


def _own_calls_micros(assessment: Assessment) -> int:
    settings = configuration.settings_of(assessment)
    # The assistant and the product owner each have a budget of this size.
    helping = 2 * settings.budget_micros if configuration.target_for(settings) else 0
    return helping + assessment.model_analysis * (assessment.analysis_budget_micros or 0)


def _minute_micros(allowed: list[str], upstreams: Iterable[Upstream]) -> int:
    """With the dearest model that is named. A glob holds too many, so it counts only if cheaper."""
    named = [name for name in allowed if not is_glob(name)]
    costs = []
    for upstream in upstreams:
        prices = pricing.prices_at(upstream)
        offered = (m for m in upstream.offered_models if any(fnmatchcase(m, g) for g in allowed))
        for model in (*named, *islice(offered, MAX_MODELS_PRICED)):
            if price := prices.find(model, by_family=True):
                cost = price.cost_micros(_CALL) * CALLS_A_MINUTE
                costs.append(cost if model in named else min(cost, USUAL_MINUTE_MICROS))
    return max(costs, default=USUAL_MINUTE_MICROS)
