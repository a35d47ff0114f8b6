"""Where a new assessment starts: the library, a task folder, or nothing."""

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from assessments import access, audit
from assessments.authoring import editing
from assessments.authoring.folder import Task
from assessments.authoring.importing import Imported, import_task
from assessments.authoring.task_library import library_tasks
from assessments.models.assessment import Assessment
from assessments.operations import budgets
from proxy.models import Upstream


@access.admin_page
@require_http_methods(["GET", "POST"])
def choose(request: HttpRequest) -> HttpResponse:
    tasks = library_tasks()
    if request.method == "GET" or "task" not in request.POST:
        return render(request, "hiring/new.html", {"title": "New assessment", "tasks": tasks})
    if (name := request.POST["task"]) not in tasks:
        raise Http404("The library has no such task.")
    imported = import_in_pages(tasks[name], editing.free_slug(name), access.actor_of(request))
    messages.success(request, "The task is yours to change. Its guide ends with ways to vary it.")
    return redirect("admin:assessments_assessment_change", imported.version.assessment_id)


@transaction.atomic
def import_in_pages(task: Task, slug: str, actor: audit.Actor) -> Imported:
    """A new assessment gets the defaults that the form offers, which the API's cannot become."""
    is_new = not Assessment.objects.filter(slug=slug).exists()
    providers = list(Upstream.objects.all()[:2])
    timed = Assessment(duration_minutes=task.manifest.duration_minutes)
    budget = budgets.proposed_budget(timed, providers)
    imported = import_task(task, slug, actor, record_workspace=True, budget_micros=budget)
    if is_new and len(providers) == 1:
        imported.version.assessment.upstreams.set(providers)
    return imported
