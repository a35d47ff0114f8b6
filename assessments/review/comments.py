"""Reviewers' comments on turns, and on lines of a submission."""

from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from assessments import access, audit
from assessments.lib.errors import Refused
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.models.review import MAX_REMARK_CHARS, Comment, LineComment
from assessments.models.staff import User
from assessments.review import evidence
from proxy.protocols.values import is_storable


def mask_for_writer(writer_id: object, reader: User, mask: Mask) -> Mask:
    """No mask for the reader's own words, where a mark would confirm a name that they guessed."""
    return str if writer_id == reader.pk else mask


def visible_comments(user: User, enrollment: Enrollment) -> QuerySet[Comment]:
    """A colleague's comment is an opinion, and so waits for the reader's own scorecard."""
    comments = enrollment.comments.select_related("author")
    return comments if access.may_see_opinions(user, enrollment) else comments.filter(author=user)


@transaction.atomic
def add_comment(enrollment: Enrollment, actor: audit.Actor, turn_id: UUID, text: str) -> Comment:
    author, text = _checked(actor, text)
    if not enrollment.turns.filter(pk=turn_id).exists():
        raise Refused(f"This session has no turn {turn_id}.")
    audit.record(actor, "commented", enrollment)
    return enrollment.comments.create(author=author, turn_id=turn_id, text=text)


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
    author, text = _checked(actor, text)
    if not evidence.Lines.of(evidence.require(enrollment, about)):
        raise Refused("This must refer to lines, as lines:<version>:<file>:<first>-<last>.")
    audit.record(actor, "commented", enrollment)
    return enrollment.line_comments.create(author=author, about=about, text=text)


def _checked(actor: audit.Actor, text: str) -> tuple[User, str]:
    if actor.user is None:
        raise Refused("A comment needs a named person.")
    if not (text := clean_remark(text, "A comment")):
        raise Refused("Write the comment first.")
    return actor.user, text
