from typing import Any

from django import template

from assessments.checks.candidate import told_beforehand
from assessments.models.enrollment import Enrollment

register = template.Library()


@register.inclusion_tag("checks/_beforehand.html")
def checks_beforehand(enrollment: Enrollment) -> dict[str, Any]:
    return {"checks": told_beforehand(enrollment)}
