"""Every route under `/api/v1/`."""

from functools import partial

from django.urls import path

from assessments.api import (
    ask,
    assessments,
    assistant,
    assistant_settings,
    checks,
    enrollment_actions,
    enrollments,
    exchanges,
    hook_events,
    integrations,
    interview,
    judge,
    me,
    model_roles,
    observations,
    organisation,
    outbox,
    privacy,
    questions,
    reference,
    review,
    runner,
    snapshot_input,
    snapshots,
    submission,
    submission_input,
    task,
    transcript,
    upstreams,
)
from assessments.api.resources import routes
from assessments.enrollment import bulk

urlpatterns = [
    path("enrollments/<uuid:id>/ask/", ask.AskSessionView.as_view()),
    path("assessments/<slug:slug>/ask/", ask.AskAssessmentView.as_view()),
    path("assessments/<slug:slug>/task/", task.TaskView.as_view()),
    path("assessments/<slug:slug>/task/archive/", task.TaskArchiveView.as_view()),
    *routes("assessments", assessments.Assessments),
    path("me/assistant/", assistant.MyAssistant.as_view(), name="api-me-assistant"),
    path(
        "me/assistant/documents/<slug:document_name>/",
        assistant.MyHelpDocument.as_view(),
        name="api-me-help-document",
    ),
    path(
        "assessments/<slug:slug>/assistant/",
        assistant_settings.AssistantSettingsView.as_view(),
        name="api-assistant-settings",
    ),
    path("enrollments/import/", enrollment_actions.Import.as_view()),
    enrollment_actions.route(
        "resend", "Renew invitations, and mail each candidate their link.", bulk.resend
    ),
    enrollment_actions.route(
        "extend",
        "Add minutes to the time limit.",
        bulk.extend,
        enrollment_actions.ExtensionSerializer,
    ),
    enrollment_actions.route(
        "make-up-outages", "Give each their `outage_minutes_owed`.", bulk.make_up_outages
    ),
    enrollment_actions.route(
        "top-up", "Add to each candidate's budget.", bulk.top_up, enrollment_actions.TopUpSerializer
    ),
    enrollment_actions.route(
        "assign",
        "Let reviewers read these candidates.",
        bulk.assign,
        enrollment_actions.AssignmentSerializer,
    ),
    enrollment_actions.route(
        "revoke", "Stop keys and invitations.", partial(bulk.set_revoked, revoked=True)
    ),
    enrollment_actions.route(
        "reinstate", "Undo a revocation.", partial(bulk.set_revoked, revoked=False)
    ),
    *routes("enrollments", enrollments.Enrollments),
    path("enrollments/<uuid:id>/exchanges/", exchanges.Exchanges.as_view()),
    path("exchanges/<uuid:id>/request/", exchanges.StoredBody.as_view(direction="request")),
    path("exchanges/<uuid:id>/response/", exchanges.StoredBody.as_view(direction="response")),
    path("enrollments/<uuid:id>/checks/", checks.ChecksView.as_view(), name="api-checks"),
    path("enrollments/<uuid:id>/moments/", checks.MomentsView.as_view(), name="api-moments"),
    path("assessments/<slug:slug>/checks/run-again/", checks.RunAgainView.as_view()),
    path("runner/claim/", runner.ClaimView.as_view()),
    path("runner/jobs/<uuid:id>/project/", runner.ProjectView.as_view()),
    path("runner/jobs/<uuid:id>/starter/", runner.StarterView.as_view()),
    path("runner/jobs/<uuid:id>/renew/", runner.RenewView.as_view()),
    path("runner/jobs/<uuid:id>/result/", runner.ResultView.as_view()),
    *routes("integrations", integrations.Integrations),
    path("integrations/<uuid:id>/webhook/", integrations.webhook, name="api-integration-webhook"),
    *routes("integration-events", integrations.Events),
    *routes("integration-notes", integrations.Notes),
    *routes("judgements", judge.Judgements),
    path("me/", me.Me.as_view(), name="api-me"),
    path("me/hook-events/", hook_events.MyHookEvents.as_view(), name="api-me-hook-events"),
    path("me/questions/", questions.MyQuestions.as_view(), name="api-me-questions"),
    path("enrollments/<uuid:id>/questions/", questions.QuestionsView.as_view()),
    path("me/starter/", me.MyStarter.as_view(), name="api-me-starter"),
    path("model-roles/", model_roles.ModelRolesView.as_view()),
    path("model-roles/<slug:role>/", model_roles.ModelRoleView.as_view()),
    path("enrollments/<uuid:id>/observations/", observations.ObservationsView.as_view()),
    path(
        "enrollments/<uuid:id>/observations/<uuid:observation_id>/flag/",
        observations.FlagView.as_view(),
    ),
    path("organisation/", organisation.TheOrganisation.as_view()),
    path("overview/", organisation.Overview.as_view()),
    *routes("staff", organisation.Staff),
    *routes("webhooks", outbox.Webhooks),
    *routes("webhook-deliveries", outbox.Deliveries),
    *routes("mail", outbox.Mails),
    path("enrollments/<uuid:id>/export/", privacy.ExportView.as_view(), name="api-export"),
    path("enrollments/<uuid:id>/erase/", privacy.EraseView.as_view(), name="api-erase"),
    path("erasures/", privacy.ReceiptsView.as_view(), name="api-erasures"),
    path("requests/", privacy.RequestsView.as_view(), name="api-requests"),
    path("requests/<uuid:id>/answer/", privacy.AnswerView.as_view(), name="api-request-answer"),
    path("audit/", privacy.AuditView.as_view(), name="api-audit"),
    path("schema/", reference.schema, name="api-schema"),
    path("docs/", reference.reference, name="api-docs"),
    path("enrollments/<uuid:id>/comments/", review.CommentsView.as_view(), name="api-comments"),
    path(
        "enrollments/<uuid:id>/comments/<uuid:comment_id>/",
        review.CommentView.as_view(),
        name="api-comment",
    ),
    path(
        "enrollments/<uuid:id>/scorecard/", review.OwnScorecardView.as_view(), name="api-scorecard"
    ),
    path(
        "enrollments/<uuid:id>/scorecards/", review.ScorecardsView.as_view(), name="api-scorecards"
    ),
    path("enrollments/<uuid:id>/decision/", review.DecisionView.as_view(), name="api-decision"),
    path("enrollments/<uuid:id>/line-comments/", interview.LineCommentsView.as_view()),
    path(
        "enrollments/<uuid:id>/line-comments/<uuid:line_comment_id>/",
        interview.LineCommentView.as_view(),
    ),
    path("enrollments/<uuid:id>/interview/", interview.InterviewView.as_view()),
    path(
        "enrollments/<uuid:id>/interview/<uuid:question_id>/",
        interview.InterviewQuestionView.as_view(),
    ),
    path("enrollments/<uuid:id>/feedback/", review.FeedbackView.as_view()),
    path(
        "enrollments/<uuid:id>/submission/",
        submission.SubmissionView.as_view(),
        name="api-submission",
    ),
    path("me/snapshots/", snapshot_input.MySnapshots.as_view(), name="api-me-snapshots"),
    path("enrollments/<uuid:id>/snapshots/", snapshots.SnapshotsView.as_view()),
    path(
        "enrollments/<uuid:id>/snapshots/<uuid:snapshot_id>/archive/",
        snapshots.SnapshotArchiveView.as_view(),
    ),
    path("enrollments/<uuid:id>/submission/archive/", snapshots.SubmissionArchiveView.as_view()),
    path("me/submission/", submission_input.MySubmission.as_view(), name="api-me-submission"),
    path(
        "enrollments/<uuid:id>/transcript/",
        transcript.TranscriptView.as_view(),
        name="api-transcript",
    ),
    *routes("upstreams", upstreams.Upstreams),
    *routes("prices", upstreams.Prices),
]
