"""The assistant's documents for one candidate, from the same facts as their pages."""

from assessments.assistant import library
from assessments.assistant.library import HelpDocument
from assessments.authoring.versions import brief_for
from assessments.coding_tools.access import Access
from assessments.coding_tools.registry import TOOLS
from assessments.coding_tools.tool import MODEL, CodingTool
from assessments.enrollment.accounts import closed_reason
from assessments.enrollment.connection import recent_problems
from assessments.enrollment.notice import notice_for
from assessments.enrollment.standing import Stage, Standing, standing_of
from assessments.lib.formatting import dollars, duration
from assessments.models.enrollment import Enrollment
from assessments.models.organisation import Organisation
from assessments.portal.setup.guide import Guide
from assessments.portal.setup.offer import access_for

_STAGES = {
    Stage.INVITED: "You have not yet chosen how to take part. The brief is hidden until Start.",
    Stage.SETTING_UP: "You are setting up. The brief is hidden, and the clock waits, until Start.",
    Stage.WORKING: "You have started.",
    Stage.OVERDUE: "Your time is up. You can still submit, and it will be marked late.",
    Stage.FINISHED: "You have submitted your work.",
    Stage.DECLINED: "You declined this assessment.",
    Stage.LAPSED: "Your invitation has expired.",
    Stage.REVOKED: "The hiring team has stopped your access.",
    Stage.WITHDRAWN: "You have withdrawn.",
    Stage.ERASING: "Your work has been erased, or is about to be.",
}


def documents_for(enrollment: Enrollment) -> list[HelpDocument]:
    """Preloaded ones are given to a model in this order, for as long as they fit."""
    assessment, standing = enrollment.assessment, standing_of(enrollment)
    access, consent = access_for(enrollment), enrollment.consent
    brief = brief_for(enrollment) if standing.sees_brief else ""
    notice = consent.notice_text if consent else notice_for(assessment).text
    status = _status(enrollment, standing, access)
    documents = [
        HelpDocument("status", "Where you stand", library.RULES, status, preload=True),
        HelpDocument("brief", "The brief", library.RULES, brief, preload=True),
        *library.uploaded_documents(assessment),
        *library.built_in_guides(),
        HelpDocument("tools", "Coding tools", library.SET_UP, _tools(access)),
        HelpDocument("rubric", "What reviewers look for", library.RULES, _rubric(enrollment)),
        HelpDocument("notice", "Your notice", library.PRIVACY, notice),
    ]
    return [document for document in documents if document.text.strip()]


def _status(enrollment: Enrollment, standing: Standing, access: Access) -> str:
    contact = Organisation.load().contact_email or "whoever invited you"
    parts = {"Time left": f"{_STAGES[standing.stage]} {_time(standing)}"}
    if enrollment.recorded:
        parts["Budget left"] = _budget(standing)
        parts["Allowed models"] = ", ".join(f"`{name}`" for name in access.patterns) + (
            ", where `*` stands for anything." if "*" in "".join(access.patterns) else "."
        )
        parts["Your tool's latest errors"] = _errors(enrollment, standing)
    else:
        parts["Your own tools"] = "You are unrecorded, so your key calls no models."
    parts["Contact the hiring team"] = f"Write to {contact}."
    return _as_sections(parts)


def _time(standing: Standing) -> str:
    if standing.stage not in (Stage.INVITED, Stage.SETTING_UP, Stage.WORKING):
        return ""
    if standing.seconds_left is None:
        return "There is no time limit."
    left = f"You have {duration(standing.seconds_left)} left."
    deadline = standing.deadline
    return f"{left} Your deadline is {deadline:%d %b %Y, %H:%M} UTC." if deadline else left


def _budget(standing: Standing) -> str:
    lines = []
    if money := standing.micros:
        lines.append(f"You have {dollars(money.left)} left of {dollars(money.limit)}.")
    if tokens := standing.tokens:
        lines.append(f"You have {tokens.left:,} tokens left of {tokens.limit:,}.")
    return " ".join(lines) or "Your budget has no limit."


def _errors(enrollment: Enrollment, standing: Standing) -> str:
    lines = [
        f"- {problem.at:%H:%M} UTC, error {problem.status or 'without a status'}: {problem.message}"
        for problem in recent_problems(enrollment)[:3]
    ] or ["Hermes has seen none in the last hour. It cannot see those of a mistyped key."]
    if standing.has_key and (reason := closed_reason(enrollment)):
        lines.append(f"\n{reason}")
    return "\n".join(lines)


def _tools(access: Access) -> str:
    if not access.kinds:
        return ""
    usable = ", ".join(tool.name for tool in TOOLS.values() if tool.setup(access))
    urls = (f"- {kind}: `{access.base_url(kind)}`" for kind in sorted(access.kinds))
    return _as_sections(
        {
            "Which tools are supported": f"{usable}.",
            "Base URL, by API": "\n".join(urls),
            **{f"Set up {tool.name}": _tool(tool, access) for tool in TOOLS.values()},
        }
    )


def _tool(tool: CodingTool, access: Access) -> str:
    setup = tool.setup(access)
    if setup is None:
        return f"This assessment has no provider that {tool.name} can use. Pick another tool."
    guide = Guide(access, "macos", [tool], tool, setup, "", takes_snapshots=False)
    commands = [guide.commands["setup"], *([guide.commands["run"]] if setup.launch else [])]
    parts = [
        guide.unreachable,
        "In a new, empty folder (your page shows these for Windows too):",
        "\n".join(["```sh", *commands, "```"]),
        "\n".join(f"{number}. {step}" for number, step in enumerate(setup.steps, 1)),
        setup.snippet and f"```json\n{setup.snippet}```",
        f"Name a model with `--model`; it takes the place of `{MODEL}`."
        if guide.needs_model
        else "",
        tool.caveat,
    ]
    return "\n\n".join(filter(None, parts))


def _rubric(enrollment: Enrollment) -> str:
    levels = ("weak", "adequate", "strong")
    return _as_sections(
        {
            f"Scoring criterion: {criterion['name']}": "\n".join(
                f"- {level.capitalize()}: {criterion[level]}" for level in levels
            )
            for criterion in enrollment.assessment.rubric
        }
    )


def _as_sections(parts: dict[str, str]) -> str:
    return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in parts.items())
