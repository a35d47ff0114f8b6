from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from assessments.access import admin_page
from assessments.models.assessment import Assessment
from assessments.portal.preview import render_preview


@admin_page
def preview(request: HttpRequest, slug: str) -> HttpResponse:
    return render_preview(request, get_object_or_404(Assessment, slug=slug))
