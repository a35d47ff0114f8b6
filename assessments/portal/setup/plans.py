"""The tools' set-ups in the form that `me/` sends and the script applies."""

from dataclasses import asdict
from typing import Any

from assessments.coding_tools.access import Access
from assessments.coding_tools.registry import TOOLS


def tool_plans(access: Access) -> dict[str, dict[str, Any]]:
    """Every tool that this assessment's providers can serve, by slug."""
    return {
        tool.slug: {"name": tool.name, "caveat": tool.caveat, **asdict(setup)}
        for tool in TOOLS.values()
        if (setup := tool.setup(access))
    }
