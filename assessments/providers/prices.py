"""Models whose price Hermes can only assume, and correcting that once a price is set."""

import time
from collections.abc import Iterable
from fnmatch import fnmatchcase

from django.db.models import Exists, OuterRef

from assessments.enrollment.summary import refresh_summaries
from assessments.models.assessment import Assessment
from proxy import pricing, rates, repricing
from proxy.archive.pacing import paced
from proxy.model_names import is_glob
from proxy.models import Exchange

MAX_WARNINGS = 5


def cost_is_assumed() -> Exists:
    """`Account.cost_is_assumed`, for annotating a list of enrollments."""
    return Exists(Exchange.objects.filter(account=OuterRef("account"), assumption__isnull=False))


def correct_assumed_spend(seconds: float = 20) -> None:
    """Safe to repeat. A sweep does what time did not allow, and calls that were on their way."""
    deadline = time.monotonic() + seconds
    for account_ids in paced(repricing.reprice()):
        refresh_summaries(account_ids)
        if time.monotonic() > deadline:
            return


def price_warnings(assessments: Iterable[Assessment]) -> list[str]:
    """One for each model that they are known to offer, and that has no price."""
    warnings = (text for assessment in assessments for text in _warnings(assessment))
    return list(dict.fromkeys(warnings))[:MAX_WARNINGS]


def _warnings(assessment: Assessment) -> list[str]:
    overrides, allowed, warnings = pricing.overrides(), assessment.allowed_models, {}
    named = [name for name in allowed if not is_glob(name)]
    priced = set()
    for upstream in assessment.upstreams.filter(is_demo=False):
        prices = rates.PriceList(upstream.endpoint, overrides)
        for model in (*named, *upstream.offered_models):
            if not any(fnmatchcase(model, glob) for glob in allowed):
                continue
            if upstream.service == "openrouter" or prices.find(model):
                priced.add(model)
            elif relative := rates.newest_of_family(model):
                warnings[model] = f"{model} has no known price, so that of {relative} is assumed."
            elif assessment.budget_micros is not None:
                warnings[model] = f"{model} has no known price, so budgets assume a high one."
    return [text for model, text in warnings.items() if model not in priced]
