"""What is not ready before an assessment's first invitation. None of it stops anyone."""

from collections.abc import Iterator
from typing import NamedTuple

from django.conf import settings
from django.urls import reverse

from assessments.assistant import configuration
from assessments.authoring import versions
from assessments.checks import results, runners
from assessments.lib.formatting import dollars
from assessments.models.assessment import Assessment
from assessments.operations import budgets
from assessments.providers.prices import price_warnings


class Item(NamedTuple):
    name: str
    # Empty if it is ready.
    problem: str
    url: str = ""


def checklist(assessment: Assessment) -> list[Item]:
    page = reverse("admin:assessments_assessment_change", args=[assessment.pk])
    prices = " ".join(price_warnings([assessment]))
    has_reviewers = assessment.reviewers.filter(is_active=True).count()
    few = "Too few are assigned to make up the required scorecards." if has_reviewers else ""
    return [
        Item("Brief", "" if assessment.brief else "There is none.", f"{page}#id_brief"),
        *_providers(assessment, page),
        Item("Prices", prices, reverse("admin:proxy_priceoverride_add")),
        Item("Budget", _budget_problem(assessment), f"{page}#id_budget_micros"),
        *_checks(assessment),
        *_product_owner(assessment),
        Item("Mail", "" if settings.MAIL_ENABLED else "It is off, so you send each link yourself."),
        Item(
            "Reviewers",
            ""
            if has_reviewers >= assessment.required_scorecards
            else few or "None is assigned, so only admins can review.",
            f"{page}#id_reviewers",
        ),
    ]


def _providers(assessment: Assessment, page: str) -> Iterator[Item]:
    upstreams = assessment.upstreams.all()
    if not upstreams:
        yield Item("Provider", "None is chosen, so keys would not work.", f"{page}#id_upstreams")
    for upstream in upstreams:
        is_proved = upstream.tested_at or upstream.is_demo
        yield Item(
            f"Provider “{upstream.name}”",
            "" if is_proved else "It has not passed a connection test with its present settings.",
            reverse("admin:proxy_upstream_change", args=[upstream.pk]),
        )


def _budget_problem(assessment: Assessment) -> str:
    budget = assessment.budget_micros
    if budget is None:
        has_limit = assessment.budget_tokens is not None
        return "" if has_limit else f"It is unlimited. {budgets.advice(assessment)}"
    if 2 * budget < budgets.proposed_budget(assessment):
        return f"{dollars(budget)} may run out. {budgets.advice(assessment)}"
    return ""


def _checks(assessment: Assessment) -> Iterator[Item]:
    version = versions.latest(assessment)
    if trial := version and results.trial(version):
        problem = trial.problem if trial.finished else "They have not been run on the solution yet."
        yield Item("The task's checks", problem, reverse("assessment-task", args=[assessment.pk]))
        offline = "" if runners.online().exists() else "None is online, so checks would wait."
        yield Item("Runner", offline, reverse("checks-runners"))


def _product_owner(assessment: Assessment) -> Iterator[Item]:
    version = versions.latest(assessment)
    if version and version.clarifications:
        has_model = configuration.target_for(configuration.settings_of(assessment))
        searched = "The help assistant has no model, so many questions will find no answer."
        url = reverse("assistant-settings", args=[assessment.slug])
        yield Item("Product owner", "" if has_model else searched, url)
