"""The sample reviewers' comments, scorecards and decisions."""

from uuid import UUID

from assessments import audit
from assessments.demo.scripts import Script
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment
from assessments.models.staff import User
from assessments.models.turn import Turn
from assessments.review import comments, decisions, interview, scorecards
from assessments.team.members import ensure_member


def add_reviews(enrollment: Enrollment, script: Script) -> None:
    for review in script.reviews:
        email, name = f"{review.by.lower()}@example.com", f"{review.by} (sample)"
        reviewer = ensure_member(email, User.Role.REVIEWER, audit.SYSTEM, name)
        enrollment.assessment.reviewers.add(reviewer)
        actor = audit.Actor(AuditEntry.Channel.SYSTEM, reviewer)
        for remark in review.comments:
            comments.add_comment(
                enrollment, actor, _turn_saying(enrollment, remark.on), remark.text
            )
        ratings = {
            key: scorecards.Rating(
                level=rating.level,
                note=rating.note,
                turns=[str(_turn_saying(enrollment, words)) for words in rating.cites],
            )
            for key, rating in review.ratings.items()
        }
        scorecards.save_scorecard(enrollment, actor, ratings, review.note, submit=True)
        for question in review.questions:
            interview.add_question(enrollment, actor, question)
        if script.decision and review is script.reviews[-1]:
            outcome, note = script.decision.outcome, script.decision.note
            decisions.record_decision(enrollment, actor, outcome, None, note)


def _turn_saying(enrollment: Enrollment, words: str) -> UUID:
    spoken = enrollment.turns.filter(kind__in=[Turn.Kind.PROMPT, Turn.Kind.ANSWER])
    return spoken.filter(text__contains=words).earliest("sequence").pk
