"""The reviewers' pages, under `/admin/`."""

from django.urls import path

from assessments.workspace import (
    ask,
    checks,
    code,
    deciding,
    evidence,
    exchanges,
    guide,
    insights,
    interview,
    judge,
    lists,
    report,
    rubric,
    scorecard_saving,
    session,
    side_by_side,
    similar,
    submission,
    summary,
)

urlpatterns = [
    path("review/<uuid:enrollment_id>/ask/", ask.ask_tab, name="review-ask"),
    path("cohorts/<slug:slug>/ask/", ask.ask_assessment, name="review-ask-assessment"),
    path(
        "review/<uuid:enrollment_id>/exchanges/", exchanges.exchange_list, name="review-exchanges"
    ),
    path(
        "review/<uuid:enrollment_id>/exchanges/<uuid:exchange_id>/",
        exchanges.exchange_page,
        name="review-exchange",
    ),
    path(
        "review/<uuid:enrollment_id>/exchanges/<uuid:exchange_id>/request/",
        exchanges.download,
        {"direction": "request"},
        "review-exchange-request",
    ),
    path(
        "review/<uuid:enrollment_id>/exchanges/<uuid:exchange_id>/response/",
        exchanges.download,
        {"direction": "response"},
        "review-exchange-response",
    ),
    path("review/<uuid:enrollment_id>/insights/", insights.insights_tab, name="review-insights"),
    path(
        "review/<uuid:enrollment_id>/insights/state/",
        insights.analysis_state,
        name="review-insights-state",
    ),
    path(
        "review/<uuid:enrollment_id>/insights/analyse/",
        insights.analyse,
        name="review-insights-analyse",
    ),
    path(
        "review/<uuid:enrollment_id>/insights/<uuid:observation_id>/flag/",
        insights.flag,
        name="review-insights-flag",
    ),
    path("judge/assessments/<slug:slug>/", judge.latest_run, name="judge-assessment"),
    path("judge/<uuid:judgement_id>/", judge.run_page, name="judge-run"),
    path("judge/<uuid:judgement_id>/progress/", judge.run_progress, name="judge-progress"),
    path(
        "judge/<uuid:judgement_id>/<int:left>/<int:right>/",
        judge.comparison_page,
        name="judge-comparison",
    ),
    path("review/", lists.queue_page, name="review-queue"),
    path("cohorts/", lists.cohorts_page, name="review-cohorts"),
    path("cohorts/<slug:slug>/", lists.cohort_page, name="review-cohort"),
    path("cohorts/<slug:slug>/export/", lists.cohort_csv, name="review-cohort-csv"),
    path("cohorts/<slug:slug>/search/", lists.search_page, name="review-search"),
    path("cohorts/<slug:slug>/brief/", lists.brief_page, name="review-brief"),
    path("review/<uuid:enrollment_id>/report/", report.report, name="review-report"),
    path("cohorts/<slug:slug>/rubric/", rubric.edit_rubric, name="review-rubric"),
    path(
        "review/<uuid:enrollment_id>/scorecard/",
        scorecard_saving.save_scorecard,
        name="review-scorecard",
    ),
    path("review/<uuid:enrollment_id>/decision/", deciding.decide, name="review-decision"),
    path("review/<uuid:enrollment_id>/feedback/", deciding.feedback, name="review-feedback"),
    path("review/<uuid:enrollment_id>/", session.session, name="review-session"),
    path("review/<uuid:enrollment_id>/turns/<uuid:turn_id>/", session.session, name="review-turn"),
    path(
        "review/<uuid:enrollment_id>/turns/<uuid:turn_id>/comment/",
        session.comment,
        name="review-comment",
    ),
    path(
        "review/<uuid:enrollment_id>/comments/<uuid:comment_id>/delete/",
        session.delete_comment,
        name="review-uncomment",
    ),
    path("review/<uuid:enrollment_id>/parts/turns/", session.turns_part, name="review-turns-part"),
    path(
        "review/<uuid:enrollment_id>/parts/outline/",
        session.outline_part,
        name="review-outline-part",
    ),
    path("review/<uuid:enrollment_id>/parts/facts/", session.facts_part, name="review-facts-part"),
    path("review/<uuid:enrollment_id>/parts/news/", session.news, name="review-news"),
    path(
        "review/<uuid:enrollment_id>/submission/",
        submission.submission_tab,
        name="review-submission",
    ),
    path(
        "review/<uuid:enrollment_id>/submission/diff/",
        submission.download,
        name="review-submission-diff",
    ),
    path(
        "review/<uuid:enrollment_id>/submission/files/",
        code.submitted_files,
        name="review-submission-files",
    ),
    path(
        "review/<uuid:enrollment_id>/submission/archive/",
        code.submitted_archive,
        name="review-submission-archive",
    ),
    path("review/<uuid:enrollment_id>/summary/", summary.summary_tab, name="review-summary"),
    path(
        "review/<uuid:enrollment_id>/parts/chapters/",
        summary.chapters_part,
        name="review-chapters-part",
    ),
    path(
        "review/<uuid:enrollment_id>/parts/chapter/",
        summary.chapter_part,
        name="review-chapter-part",
    ),
    path("review/<uuid:enrollment_id>/guide/", guide.guide_tab, name="review-guide"),
    path("review/<uuid:enrollment_id>/checks/", checks.checks_tab, name="review-checks"),
    path("review/<uuid:enrollment_id>/code/", code.code_tab, name="review-code"),
    path("review/<uuid:enrollment_id>/code/<uuid:snapshot_id>/", code.code_tab, name="review-step"),
    path(
        "review/<uuid:enrollment_id>/code/<uuid:snapshot_id>/archive/",
        code.step_archive,
        name="review-step-archive",
    ),
    path("review/<uuid:enrollment_id>/evidence/", evidence.evidence_page, name="review-evidence"),
    path(
        "review/<uuid:enrollment_id>/line-comments/<uuid:line_comment_id>/delete/",
        evidence.delete_line_comment,
        name="review-line-uncomment",
    ),
    path(
        "review/<uuid:enrollment_id>/interview/", interview.interview_tab, name="review-interview"
    ),
    path(
        "review/<uuid:enrollment_id>/interview/<uuid:question_id>/remove/",
        interview.remove,
        name="review-interview-remove",
    ),
    path(
        "review/<uuid:enrollment_id>/similar/<uuid:other_id>/",
        similar.similar_page,
        name="review-similar",
    ),
    path(
        "cohorts/<slug:slug>/side-by-side/", side_by_side.side_by_side, name="review-side-by-side"
    ),
]
