"""Reviewers' comments on turns, and on lines of a submission."""

from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from assessments import access, audit
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment
from assessments.models.review import MAX_REMARK_CHARS, Comment, LineComment
from assessments.models.staff import User
from assessments.review import evidence
from proxy.protocols.values import is_storable


def visible_comments(user: User, enrollment: Enrollment) -> QuerySet[Comment]:
    """A colleague's comment is an opinion, and so waits for the reader's own scorecard."""
    comments = enrollment.comments.select_related("author")
    return comments if access.may_see_opinions(user, enrollment) else comments.filter(author=user)


@transaction.atomic
def add_comment(enrollment: Enrollment, actor: audit.Actor, turn_id: UUID, text: str) -> Comment:
    if actor.user is None:
        raise Refused("A comment needs a named person.")
    text = clean_remark(text, "A comment")
    if not text:
        raise Refused("Write the comment first.")
    if not enrollment.turns.filter(pk=turn_id).exists():
        raise Refused(f"This session has no turn {turn_id}.")
    audit.record(actor, "commented", enrollment)
    return enrollment.comments.create(author=actor.user, turn_id=turn_id, text=text)


@transaction.atomic
def delete_comment(comment: Comment | LineComment, actor: audit.Actor) -> None:
    if comment.author != actor.user:
        raise PermissionDenied("Only its author can delete a comment.")
    audit.record(actor, "comment_deleted", comment.enrollment)
    comment.delete()


def clean_remark(text: str, called: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if len(text) > MAX_REMARK_CHARS:
        raise Refused(f"{called} can hold {MAX_REMARK_CHARS:,} characters; this has {len(text):,}.")
    if not is_storable(text):
        raise Refused(f"{called} cannot hold a NUL character or half of a surrogate pair.")
    return text


def visible_line_comments(user: User, enrollment: Enrollment) -> QuerySet[LineComment]:
    comments = enrollment.line_comments.select_related("author")
    return comments if access.may_see_opinions(user, enrollment) else comments.filter(author=user)


@transaction.atomic
def add_line_comment(
    enrollment: Enrollment, actor: audit.Actor, about: str, text: str
) -> LineComment:
    if actor.user is None:
        raise Refused("A comment needs a named person.")
    if not (text := clean_remark(text, "A comment")):
        raise Refused("Write the comment first.")
    if not evidence.Lines.of(evidence.require(enrollment, about)):
        raise Refused("This must refer to lines, as lines:<version>:<file>:<first>-<last>.")
    audit.record(actor, "commented", enrollment)
    return enrollment.line_comments.create(author=actor.user, about=about, text=text)
