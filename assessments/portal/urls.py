"""The candidate's pages, under `/c/`."""

from django.urls import path

from assessments.portal import (
    assistant,
    code,
    home,
    pages,
    questions,
    rights,
    submitting,
    transcript,
)
from assessments.portal.setup.shells import SCRIPT_NAME

urlpatterns = [
    path("receipts/<uuid:receipt_id>/", rights.receipt, name="portal-receipt"),
    path("<str:token>/help/", assistant.help_page, name="assistant-help"),
    path("<str:token>/help/panel/", assistant.panel, name="assistant-panel"),
    path("<str:token>/help/reply/", assistant.reply, name="assistant-reply"),
    path(
        "<str:token>/help/documents/<slug:document_name>/",
        assistant.document,
        name="assistant-document",
    ),
    path("<str:token>/", home.home, name="portal-home"),
    path(SCRIPT_NAME, pages.script, name="portal-script"),
    path("<str:token>/setup/", pages.setup, name="portal-setup"),
    path("<str:token>/status/", pages.status, name="portal-status"),
    path("<str:token>/questions/", questions.ask, name="portal-ask"),
    path("<str:token>/starter/", pages.starter, name="portal-starter"),
    path("<str:token>/data/", rights.data, name="portal-data"),
    path("<str:token>/export/", rights.export, name="portal-export"),
    path("<str:token>/erase/", rights.erase, name="portal-erase"),
    path("<str:token>/submit/", submitting.submit_page, name="portal-submit"),
    path("<str:token>/transcript/", transcript.transcript, name="portal-transcript"),
    path("<str:token>/transcript/<uuid:turn_id>/", transcript.turn_page, name="portal-turn"),
    path("<str:token>/code/", code.code_tab, name="portal-code"),
    path("<str:token>/code/<uuid:snapshot_id>/", code.code_tab, name="portal-step"),
    path(
        "<str:token>/code/<uuid:snapshot_id>/archive/",
        code.step_archive,
        name="portal-step-archive",
    ),
]
