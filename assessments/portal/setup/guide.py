"""The set-up steps for one tool on one system, as the page shows them."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse

from assessments.coding_tools.access import Access
from assessments.coding_tools.cursor import cursor_problem
from assessments.coding_tools.registry import TOOLS
from assessments.coding_tools.tool import MODEL, CodingTool, Setup
from assessments.enrollment.terms import records_workspace
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment
from assessments.portal.setup import shells
from assessments.portal.setup.offer import access_for


@dataclass(frozen=True)
class Guide:
    access: Access
    system: str
    tools: list[CodingTool]
    # None on the unrecorded route, where the script only fetches the starter and submits.
    tool: CodingTool | None
    setup: Setup | None
    model_problem: str
    takes_snapshots: bool

    systems = shells.SYSTEMS

    @property
    def needs_model(self) -> bool:
        return MODEL in repr(self.setup)

    @property
    def unreachable(self) -> str:
        return cursor_problem(self.access.url) if self.tool is TOOLS["cursor"] else ""

    @property
    def commands(self) -> dict[str, str]:
        options = ["--url", self.access.url]
        if self.tool:
            options += ["--tool", self.tool.slug]
        if self.access.chosen_model:
            options += ["--model", self.access.chosen_model]
        download = shells.download_command(self.system, self.access.url + reverse("portal-script"))
        return {
            "setup": f"{download}\n{shells.script_command(self.system, 'setup', *options)}",
            "test": shells.script_command(self.system, "test", "YOUR_TEST_COMMAND"),
            "ask": shells.script_command(self.system, "ask", "YOUR QUESTION"),
            "save": shells.script_command(self.system, "submit", "--output", "solution.diff"),
            **{
                name: shells.script_command(self.system, name)
                for name in ("run", "watch", "status", "starter", "submit", "undo")
            },
        }

    @property
    def by_hand(self) -> str:
        """The launch command for someone who would rather not run the script."""
        if not self.setup:
            return ""
        words = self.setup.launch or (("YOUR_PROGRAM",) if self.setup.env else ())
        return shells.command_line(words, self.system, self.setup.env) if words else ""


def guide_for(request: HttpRequest, enrollment: Enrollment) -> Guide:
    """Follows `tool`, `system` and `model` in the query."""
    try:
        access, problem = access_for(enrollment, request.GET.get("model", "").strip()), ""
    except Refused as refusal:
        access, problem = access_for(enrollment), str(refusal)
    system = request.GET.get("system", "")
    if system not in shells.SYSTEMS:
        system = shells.guess_system(request.headers.get("User-Agent", ""))
    tools = [tool for tool in TOOLS.values() if access.kinds.intersection(tool.kinds)]
    picked = [tool for tool in tools if tool.slug == request.GET.get("tool")]
    tool = next(iter(picked or tools), None)
    setup = tool.setup(access) if tool else None
    # Only the hiring team's preview has no accepted notice.
    snapshots = (
        records_workspace(enrollment)
        if enrollment.consent
        else enrollment.assessment.record_workspace
    )
    return Guide(access, system, tools, tool, setup, problem, snapshots)
