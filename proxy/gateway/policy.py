"""Whether an account may make a call, where it goes, and the most that it could cost. No I/O."""

import time
from dataclasses import dataclass

from proxy import rates
from proxy.gateway import refusals
from proxy.gateway.directory import Access, Upstream, matcher
from proxy.live.documents import Grant, Provider
from proxy.model_names import is_glob
from proxy.protocols.endpoints import check_served
from proxy.protocols.inspection import Inspection
from proxy.rates import ASSUMED_PRICE, Price

# Reserved for a request that sets no limit on its reply, or a limit that no model reaches.
UNCAPPED_OUTPUT_TOKENS = 64_000
_MAX_OUTPUT_TOKENS = 400_000
# Reserved for what the provider adds to a prompt: its preamble, stored or linked input, searches.
_PREAMBLE_TOKENS = 2_000
_UNSEEN_INPUT_TOKENS = 200_000
_SEARCH_INPUT_TOKENS = 30_000
_SEARCHES = 3
# Keeps the sum of all reservations exact in Redis, whose scripts count in doubles.
_MAX_RESERVATION = 10**12


@dataclass(slots=True)
class Plan:
    upstream: Upstream
    model: str
    # What the provider calls that model.
    model_id: str
    micros: int = 0
    tokens: int = 0
    # What to charge for a model of no known family; None without a dollar budget.
    assumed_price: Price | None = None


def check_open(grant: Grant) -> None:
    if grant.closed_reason:
        raise refusals.closed(grant.closed_reason)
    if grant.deadline is not None and time.time() >= grant.deadline:
        raise refusals.past_deadline(grant.deadline)


def plan_call(access: Access, request: Inspection) -> Plan:
    grant = access.grant
    check_open(grant)
    model = grant.model_aliases.get(request.model, request.model)
    allowed = matcher(grant.allowed_models)
    for name in (model, *request.other_models):
        if not allowed.match(name):
            raise refusals.model_not_allowed(name, grant.allowed_models)
    if request.web_search and not grant.allow_web_search:
        raise refusals.web_search_off()
    upstream = _choose_upstream(access.upstreams, request.route.kind, model)
    check_served(upstream.endpoint, request.route)
    plan = Plan(upstream, model, upstream.endpoint.model_id(model))
    if request.route.metered:
        _reserve(plan, request, grant)
    return plan


def _choose_upstream(upstreams: tuple[Upstream, ...], kind: str, model: str) -> Upstream:
    able = [
        upstream
        for upstream in upstreams
        if (endpoint := upstream.endpoint).kind == kind
        and (not endpoint.served_models or matcher(endpoint.served_models).match(model))
    ]
    if not able:
        raise refusals.no_provider(kind, model, (each.endpoint.kind for each in upstreams))
    return able[0] if len(able) == 1 else min(able, key=lambda u: _doubt(u.endpoint, model))


def _doubt(provider: Provider, model: str) -> int:
    """First one that was given the model, then one known to have it, then one that might."""
    if provider.served_models or model in provider.model_map:
        return 0
    if model in provider.fetched_models:
        return 1
    return {True: 1, None: 2, False: 3}[rates.serves(provider.base_url, model)]


def _reserve(plan: Plan, request: Inspection, grant: Grant) -> None:
    """Aim high: a call is admitted while anything is unreserved, so excess only delays others."""
    searches = _SEARCHES if request.web_search else 0
    prompt = request.input_tokens * 3 // 2 + _PREAMBLE_TOKENS
    prompt += _UNSEEN_INPUT_TOKENS if request.has_unseen_input else 0
    prompt += _SEARCH_INPUT_TOKENS if searches else 0
    reply = min(request.max_output_tokens or UNCAPPED_OUTPUT_TOKENS, _MAX_OUTPUT_TOKENS)
    reply *= 0 if request.route.action == "embed" else max(request.choices, 1)
    models = {plan.model, *request.other_models}
    plan.tokens = min((prompt + reply) * len(models), _MAX_RESERVATION)
    if grant.budget_micros is None:
        return
    plan.assumed_price = ASSUMED_PRICE
    for model in models:
        price = plan.upstream.prices.find(model, tier=request.service_tier, by_family=True)
        plan.micros += (price or ASSUMED_PRICE).ceiling_micros(prompt, reply, searches)
    plan.micros = min(plan.micros, _MAX_RESERVATION)


def offered_models(access: Access) -> list[str]:
    """The allowlist as names: a glob stands for the matching models that are known to exist."""
    grant = access.grant
    known = [
        name
        for provider in (upstream.endpoint for upstream in access.upstreams)
        for name in (
            *provider.served_models,
            *rates.offered_models(provider, provider.fetched_models),
        )
        if matcher(provider.served_models or ("*",)).match(name)
    ]
    names = [*grant.model_aliases, *grant.allowed_models, *known]
    return [name for name in dict.fromkeys(names) if is_offered(grant, name)]


def is_offered(grant: Grant, name: str) -> bool:
    model = grant.model_aliases.get(name, name)
    return not is_glob(name) and matcher(grant.allowed_models).match(model) is not None
