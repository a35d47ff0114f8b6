"""The admins' pages that are not a model's own, under `/admin/`."""

from django.urls import path

from assessments.admin import (
    assessment_new,
    assessment_task,
    assessments,
    assistant,
    candidate_page,
    checks,
    enrolling,
    integrations,
    judge,
    model_roles,
    organisation,
    outbox,
    overview,
    portal_preview,
    privacy,
    prompts,
    providers,
    settings_page,
    staff,
    task_editor,
    webhooks,
)
from assessments.forms import resending

_INTEGRATION = "settings/integrations/<uuid:pk>/"

urlpatterns = [
    path("assessments/assessment/<uuid:pk>/copy/", assessments.copy, name="assessment-copy"),
    path("assessments/assessment/<uuid:pk>/try/", assessments.try_it, name="assessment-try"),
    path("assessments/assessment/new/", assessment_new.choose, name="assessment-new"),
    path(
        "assessments/assessment/<uuid:pk>/task/edit/", task_editor.edit, name="assessment-task-edit"
    ),
    path("assessments/assessment/upload/", assessment_task.upload, name="assessment-upload"),
    path(
        "assessments/assessment/<uuid:pk>/task/", assessment_task.task_page, name="assessment-task"
    ),
    path(
        "assessments/assessment/<uuid:pk>/task/zip/",
        assessment_task.task_zip,
        name="assessment-task-zip",
    ),
    path("settings/assistant/", assistant.overview, name="assistant-overview"),
    path(
        "settings/assistant/<slug:slug>/", assistant.assessment_settings, name="assistant-settings"
    ),
    path("candidates/<uuid:pk>/edit/", candidate_page.edit, name="candidate-edit"),
    path("candidates/<uuid:pk>/link/", candidate_page.copy_link, name="candidate-link"),
    path(
        "candidates/<uuid:pk>/replace-link/",
        candidate_page.replace_link,
        name="candidate-replace-link",
    ),
    path(
        "candidates/<uuid:pk>/start-afresh/",
        candidate_page.start_afresh,
        name="candidate-start-afresh",
    ),
    path("candidates/import/", enrolling.import_list, name="candidate-import"),
    path(
        "candidates/import/<slug:slug>/", enrolling.confirm_import, name="candidate-import-confirm"
    ),
    path("assessments/assessment/<uuid:pk>/run-again/", checks.run_again, name="checks-again"),
    path("settings/runners/", checks.runner_list, name="checks-runners"),
    path("settings/runners/<uuid:pk>/revoke/", checks.revoke, name="checks-revoke"),
    path("settings/integrations/", integrations.integration_list, name="integrations"),
    path("settings/integrations/new/<slug:kind>/", integrations.connect, name="integration-new"),
    path(_INTEGRATION, integrations.integration_page, name="integration"),
    path(f"{_INTEGRATION}credentials/", integrations.edit, name="integration-edit"),
    path(f"{_INTEGRATION}test/", integrations.test, name="integration-test"),
    path(f"{_INTEGRATION}secret/", integrations.secret, name="integration-secret"),
    path(f"{_INTEGRATION}rule/", integrations.add_rule, name="integration-rule"),
    path(f"{_INTEGRATION}remove-rule/", integrations.remove_rule, name="integration-remove-rule"),
    path(f"{_INTEGRATION}retry/", integrations.retry, name="integration-retry"),
    path(f"{_INTEGRATION}dismiss/", integrations.dismiss, name="integration-dismiss"),
    path(f"{_INTEGRATION}delete/", integrations.delete, name="integration-delete"),
    path(
        "settings/integration-events/<uuid:pk>/",
        integrations.enter_address,
        name="integration-address",
    ),
    path("judge/", judge.all_runs, name="judge-runs"),
    path("judge/assessments/<slug:slug>/start/", judge.start, name="judge-start"),
    path("judge/<uuid:judgement_id>/add/", judge.add_late, name="judge-add"),
    path("judge/<uuid:judgement_id>/cancel/", judge.cancel, name="judge-cancel"),
    path("judge/<uuid:judgement_id>/resume/", judge.resume, name="judge-resume"),
    path("judge/<uuid:judgement_id>/delete/", judge.delete, name="judge-delete"),
    path("settings/model-roles/", model_roles.model_roles, name="llm-roles"),
    path("settings/organisation/", organisation.organisation, name="organisation"),
    path("settings/mail/test/", outbox.send_test_mail, name="mail-test"),
    path("", overview.overview),
    path("preview/<slug:slug>/", portal_preview.preview, name="portal-preview"),
    path("privacy/", privacy.request_queue, name="privacy"),
    path("privacy/requests/<uuid:pk>/answer/", privacy.answer, name="privacy-answer"),
    path("privacy/coming-up/", privacy.coming_up, name="privacy-coming-up"),
    path("privacy/receipts/", privacy.receipts, name="privacy-receipts"),
    path("privacy/audit/", privacy.audit_log, name="privacy-audit"),
    path("privacy/audit.csv", privacy.audit_csv, name="privacy-audit-csv"),
    path("privacy/<uuid:pk>/", privacy.candidate, name="privacy-candidate"),
    path("privacy/<uuid:pk>/hold/", privacy.hold, name="privacy-hold"),
    path("privacy/<uuid:pk>/export/", privacy.export, name="privacy-export"),
    path("privacy/<uuid:pk>/erase/", privacy.erase, name="privacy-erase"),
    path("settings/prompts/", prompts.prompt_list, name="llm-prompts"),
    path("settings/prompts/<str:name>/", prompts.edit_prompt, name="llm-prompt"),
    path("settings/providers/<uuid:pk>/test/", providers.test_connection, name="provider-test"),
    path("resume/", resending.resume, name="form-resume"),
    path("settings/", settings_page.settings_page, name="settings"),
    path("settings/staff/", staff.staff_list, name="staff-list"),
    path("settings/staff/<uuid:pk>/", staff.edit_member, name="staff-edit"),
    path("settings/staff/<uuid:pk>/link/", staff.new_link, name="staff-new-link"),
    path(
        "settings/staff/<uuid:pk>/second-factor/",
        staff.reset_second_factor,
        name="staff-reset-second-factor",
    ),
    path("settings/webhooks/<uuid:pk>/ping/", webhooks.send_ping, name="webhook-ping"),
    path("settings/webhooks/<uuid:pk>/secret/", webhooks.replace_secret, name="webhook-secret"),
]
