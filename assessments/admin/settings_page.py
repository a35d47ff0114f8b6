"""The Settings page, and the list of what it links to."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from assessments import access


class Link(NamedTuple):
    label: str
    url_name: str
    about: str


GROUPS = {
    "Your organisation": [
        Link(
            "Organisation",
            "organisation",
            "Your name, contact and retention periods, as the consent notice gives them.",
        ),
        Link("Staff", "staff-list", "Invite admins and reviewers by link."),
        Link("Runners", "checks-runners", "The machines that run tasks' checks, and their queue."),
    ],
    "Candidates' models": [
        Link(
            "Prices",
            "admin:proxy_priceoverride_changelist",
            "Your own rates, for a model that is new, local or discounted.",
        ),
        Link(
            "Providers",
            "admin:proxy_upstream_changelist",
            "The accounts at model providers that candidates' calls go to.",
        ),
    ],
    "Hermes's own models": [
        Link(
            "Help assistant",
            "assistant-overview",
            "What candidates could not find out, and each assessment's prompt and limits.",
        ),
        Link(
            "Documents",
            "admin:assessments_document_changelist",
            "Markdown and PDF files that Ask and the candidates' assistant search.",
        ),
        Link("The judge", "judge-runs", "Every comparison of solutions, and its cost."),
        Link(
            "Model calls",
            "admin:assessments_modelcall_changelist",
            "Every call to those models: its prompt version, cost and outcome.",
        ),
        Link("Model roles", "llm-roles", "Which model summarises, answers and judges."),
        Link("Prompts", "llm-prompts", "What those models are told, with versions."),
    ],
    "Mail and integrations": [
        Link(
            "Applicant tracking",
            "integrations",
            "Invite from a stage in Greenhouse or Ashby, and write notes back.",
        ),
        Link("Mail", "admin:assessments_mail_changelist", "What was sent, what failed and why."),
        Link(
            "Webhook deliveries",
            "admin:assessments_delivery_changelist",
            "Each event, and how its target answered.",
        ),
        Link(
            "Webhooks",
            "admin:assessments_webhook_changelist",
            "Tell a Slack channel or a program when a candidate's state changes.",
        ),
        Link("API", "api-docs", "Every route, and the OpenAPI schema."),
    ],
}


@access.admin_page
def settings_page(request: HttpRequest) -> HttpResponse:
    return render(request, "admin/settings.html", {"title": "Settings", "groups": GROUPS})
