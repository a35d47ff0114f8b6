"""How the pages present someone who is stuck: a label, and a link to the remedy."""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote, urlencode

from django.conf import settings
from django.urls import reverse

from assessments.operations.findings import Finding, Kind, Remedy

# Each kind's label and tone.
LABELS = {
    Kind.DISPUTED: ("Link misused", "bad"),
    Kind.REFUSED: ("Calls refused", "bad"),
    Kind.NO_SNAPSHOTS: ("No snapshots", "warn"),
    Kind.NOT_CONNECTED: ("Not connected", "warn"),
    Kind.LAPSING: ("About to lapse", "warn"),
    Kind.REVIEW: ("Awaiting review", "quiet"),
}

_DRAFTS = {
    Kind.REFUSED: "Your coding tool's calls are being refused. Your assessment page lists the "
    "errors, and how to set the tool up.",
    Kind.NO_SNAPSHOTS: "Your coding tool is working, but no snapshots of your project are "
    "arriving. Please run “hermes_setup.py status” in your project, and do as it says.",
    Kind.NOT_CONNECTED: "Nothing has arrived from your coding tool yet. Your assessment page shows "
    "how to set it up, and says once it is connected.",
}


class Row(NamedTuple):
    finding: Finding
    label: str
    tone: str
    action: str
    url: str


def rows_for(findings: Iterable[Finding], back: str = "") -> list[Row]:
    """`back` names the page that an action returns to, as in `bulk_actions.RETURN_TO`."""
    return [Row(each, *LABELS[each.kind], *_remedy(each, back)) for each in findings]


def _remedy(finding: Finding, back: str) -> tuple[str, str]:
    each = finding.enrollment
    page = reverse("admin:assessments_enrollment_change", args=[each.pk])

    def action(name: str) -> str:
        return f"{page}?{urlencode({'action': name, 'back': back})}"

    match finding.remedy:
        case Remedy.START_AFRESH:
            return "Start them afresh", page
        case Remedy.TOP_UP:
            return "Top up", action("top_up")
        case Remedy.RESEND:
            return "Renew and resend" if settings.MAIL_ENABLED else "Renew", action("resend")
        case Remedy.ASSIGN:
            return "Assign reviewers", action("assign")
        case Remedy.ASSIGN_ANOTHER:
            return "Assign another", action("assign")
        case Remedy.DECIDE:
            return "Decide", reverse("review-summary", args=[each.pk])
        case Remedy.LIMITS:
            return "Edit their limits", reverse("candidate-edit", args=[each.pk])
        case Remedy.ASSESSMENT:
            url = reverse("admin:assessments_assessment_change", args=[each.assessment_id])
            return "Open the assessment", url
        case Remedy.PROVIDERS:
            return "Check the provider", reverse("admin:proxy_upstream_changelist")
    text = f"Hello {each.name},\r\n\r\n{_DRAFTS[finding.kind]} Can we help?\r\n"
    draft = {"subject": " ".join(each.assessment.title.split()), "body": text}
    address = quote(each.email, safe="@")
    return "Write to them", f"mailto:{address}?{urlencode(draft, quote_via=quote)}"
