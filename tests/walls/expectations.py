"""Who gets in, for every route. A route that is missing here fails the tests.

The rows named in an address all belong to the candidate. "METHOD route" overrides "route".
"""

ADMINS = frozenset({"admin"})
REVIEWERS = ADMINS | {"reviewer"}
STAFF = REVIEWERS | {"unassigned reviewer"}
# Each with their own link or key.
CANDIDATES = frozenset({"candidate", "other candidate"})
EVERYONE = STAFF | CANDIDATES | {"anonymous"}
NOBODY = frozenset()


def _under(prefix, routes):
    """`routes` is split at white space, and "." stands for the prefix itself."""
    return [prefix + route.removeprefix(".") for route in routes.split()]


def _by(methods, routes):
    return [f"{method} {route}" for method in methods.split() for route in routes]


def _model_pages(models, pages):
    return [route for model in models.split() for route in _under(f"admin/{model}/", pages)]


_API = "api/v1/"
_ENROLLMENT = "api/v1/enrollments/<id>/"
_SESSION = "admin/review/<enrollment_id>/"
_EDITED = "assessments/assessment assessments/document assessments/webhook proxy/upstream "
_EDITED += "proxy/priceoverride"
_LOGS = "assessments/modelcall assessments/mail assessments/delivery"
_ALL_MODELS = f"{_EDITED} {_LOGS} assessments/enrollment"

_ROUTES = {
    EVERYONE: [
        *_under("", "favicon.ico accounts/inactive/"),
        *_under("", "c/hermes_setup.py c/receipts/<receipt_id>/ api/v1/schema/ api/v1/docs/"),
    ],
    EVERYONE - STAFF: ["accounts/login/"],
    CANDIDATES: [
        *_under("c/<token>/", ". setup/ status/ starter/ data/ export/ erase/ submit/ transcript/"),
        *_under("c/<token>/", "code/ questions/"),
        *_under("c/<token>/help/", ". panel/ reply/ documents/<document_name>/"),
        *_under(
            f"{_API}me/",
            """. starter/ snapshots/ submission/ hook-events/ questions/
            assistant/ assistant/documents/<document_name>/""",
        ),
    ],
    frozenset({"candidate"}): _under(
        "c/<token>/", "transcript/<turn_id>/ code/<snapshot_id>/ code/<snapshot_id>/archive/"
    ),
    STAFF: [
        *_under("accounts/", ". confirm/ password/ password/set/"),
        *_under("accounts/2fa/", ". reauthenticate/ totp/activate/ totp/deactivate/"),
        *_under("accounts/2fa/recovery-codes/", ". generate/ download/"),
        *_under("admin/", ". review/ cohorts/ resume/ jsi18n/ password_change/"),
        *_by("GET", ["accounts/logout/"]),
        # These only redirect to the page for changing the row.
        *_model_pages(_ALL_MODELS, "<object_id>/"),
        # Lists of what the caller may see.
        *_by("GET", _under(_API, "assessments/ enrollments/ judgements/")),
    ],
    REVIEWERS: [
        *_under(_ENROLLMENT, "checks/ moments/ questions/"),
        *_under(
            _SESSION,
            """. ask/ report/ scorecard/ decision/ submission/ submission/diff/
            turns/<turn_id>/ turns/<turn_id>/comment/
            parts/turns/ parts/outline/ parts/facts/ parts/news/
            insights/ insights/state/ insights/analyse/ insights/<observation_id>/flag/
            evidence/ interview/ interview/<question_id>/remove/ similar/<other_id>/
            summary/ parts/chapters/ parts/chapter/ checks/ submission/files/ submission/archive/
            guide/ code/ code/<snapshot_id>/ code/<snapshot_id>/archive/
            exchanges/ exchanges/<exchange_id>/
            exchanges/<exchange_id>/request/ exchanges/<exchange_id>/response/""",
        ),
        *_under("admin/cohorts/<slug>/", ". ask/ export/ search/ brief/ side-by-side/"),
        *_under("admin/judge/", "assessments/<slug>/"),
        *_under("admin/judge/<judgement_id>/", ". progress/ <left>/<right>/"),
        *_under(
            _ENROLLMENT,
            """ask/ exchanges/ transcript/ submission/ comments/ scorecard/ scorecards/ decision/
            observations/ observations/<observation_id>/flag/
            line-comments/ interview/ interview/<question_id>/ feedback/
            snapshots/ snapshots/<snapshot_id>/archive/ submission/archive/""",
        ),
        *_under(_API, "assessments/<slug>/ask/ exchanges/<id>/request/ exchanges/<id>/response/"),
        f"GET {_SESSION}feedback/",
        *_by("GET", [_ENROLLMENT, f"{_API}assessments/<slug>/"]),
        *_by("GET", _under(f"{_API}judgements/<id>/", ". comparisons/ events/")),
    ],
    # The comment and the token are the reviewer's own.
    frozenset({"reviewer"}): [
        f"{_SESSION}comments/<comment_id>/delete/",
        f"{_SESSION}line-comments/<line_comment_id>/delete/",
        f"{_ENROLLMENT}comments/<comment_id>/",
        f"{_ENROLLMENT}line-comments/<line_comment_id>/",
        "accounts/tokens/<token_id>/revoke/",
    ],
    ADMINS: [
        # Feedback is for whoever decided, and here an admin did.
        f"POST {_SESSION}feedback/",
        f"PUT {_ENROLLMENT}feedback/",
        *_under(
            "admin/settings/", "integrations/ integrations/new/<kind>/ integration-events/<pk>/"
        ),
        *_under(
            "admin/settings/integrations/<pk>/",
            ". credentials/ test/ secret/ rule/ remove-rule/ retry/ dismiss/ delete/",
        ),
        *_under(f"{_API}integrations/", ". <id>/ <id>/test/"),
        *_under(f"{_API}integration-events/", ". <id>/ <id>/retry/"),
        *_under(f"{_API}integration-notes/", ". <id>/ <id>/retry/"),
        *_under("admin/settings/runners/", ". <pk>/revoke/"),
        "admin/assessments/assessment/<pk>/run-again/",
        f"{_API}assessments/<slug>/checks/run-again/",
        *_under("admin/", "assessments/assessment/<pk>/copy/ preview/<slug>/"),
        *_under("admin/", "cohorts/<slug>/rubric/ judge/ judge/assessments/<slug>/start/"),
        *_under("admin/judge/<judgement_id>/", "add/ cancel/ resume/ delete/"),
        *_under("admin/assessments/assessment/", "upload/ <pk>/task/ <pk>/task/zip/"),
        *_under("admin/assessments/assessment/", "new/ <pk>/task/edit/ <pk>/try/"),
        *_under(f"{_API}assessments/<slug>/", "task/ task/archive/"),
        *_under("admin/candidates/", "import/ import/<slug>/"),
        *_under("admin/candidates/<pk>/", "edit/ link/ replace-link/ start-afresh/"),
        *_under(
            "admin/settings/",
            """. model-roles/ organisation/ mail/test/ prompts/ prompts/<name>/
            providers/<pk>/test/ staff/ staff/<pk>/ staff/<pk>/link/ staff/<pk>/second-factor/
            webhooks/<pk>/ping/ webhooks/<pk>/secret/ assistant/ assistant/<slug>/""",
        ),
        *_under(
            "admin/privacy/",
            """. requests/<pk>/answer/ coming-up/ receipts/ audit/ audit.csv
            <pk>/ <pk>/hold/ <pk>/export/ <pk>/erase/""",
        ),
        *_model_pages(_ALL_MODELS, ". <object_id>/change/ <object_id>/history/"),
        *_model_pages(_EDITED, "add/ <object_id>/delete/"),
        *_model_pages("assessments/enrollment", "add/"),
        *_under(f"{_API}assessments/", ". <slug>/ <slug>/copy/ <slug>/starter/ <slug>/assistant/"),
        *_under(
            f"{_API}enrollments/",
            """. import/ resend/ extend/ make-up-outages/ top-up/ assign/ revoke/ reinstate/
            <id>/ <id>/link/ <id>/replace-link/ <id>/start-afresh/ <id>/export/ <id>/erase/""",
        ),
        *_under(f"{_API}judgements/", ". estimate/ <id>/ <id>/cancel/ <id>/entries/ <id>/resume/"),
        *_under(
            _API,
            """model-roles/ model-roles/<role>/ organisation/ overview/
            staff/ staff/<id>/ staff/<id>/link/
            webhooks/ webhooks/<id>/ webhooks/<id>/ping/ webhooks/<id>/replace-secret/
            webhook-deliveries/ webhook-deliveries/<id>/ webhook-deliveries/<id>/retry/
            mail/ mail/<id>/ mail/<id>/retry/ erasures/ requests/ requests/<id>/answer/ audit/
            upstreams/ upstreams/<id>/ upstreams/<id>/test/ prices/ prices/<id>/""",
        ),
    ],
    NOBODY: [
        # Only a runner's token opens these.
        f"{_API}runner/claim/",
        *_under(f"{_API}runner/jobs/<id>/", "project/ starter/ renew/ result/"),
        # Only a signature opens this.
        f"{_API}integrations/<id>/webhook/",
        # Only in the demo's assessment.
        "c/<token>/sample-diff/",
        # No other link or token does for a one-time link.
        "join/<token>/",
        # These only lead to the sign-in page or the front page.
        *_under("", ". accounts/2fa/authenticate/ accounts/logout/ admin/login/ admin/logout/"),
        "admin/(?P<app_label>assessments|proxy)/$",
        # It has candidates.
        *_by("GET POST", ["admin/assessments/assessment/<object_id>/delete/"]),
        "admin/(?P<url>.*)$",
        *_model_pages(_LOGS, "add/ <object_id>/delete/"),
        *_by("POST", _model_pages(_LOGS, "<object_id>/change/")),
        *_model_pages("assessments/enrollment", "<object_id>/delete/"),
    ],
}
EXPECTED = {route: roles for roles, routes in _ROUTES.items() for route in routes}


def admitted_to(route, method):
    return EXPECTED.get(f"{method} {route}", EXPECTED.get(route))
