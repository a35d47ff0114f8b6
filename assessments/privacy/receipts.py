"""Where an erasure had to wait, the candidate's link finds its receipt afterwards."""

from uuid import UUID, uuid4

from assessments.models.enrollment import Enrollment
from assessments.models.retention import ErasureReceipt, Scope
from proxy.encryption import hash_token


def new_receipt_id(enrollment: Enrollment, scope: str) -> UUID:
    """Call before the erasure restricts the enrollment."""
    has_waited = scope == Scope.RECORD and enrollment.restricted_at
    return _id_for(enrollment.link_hash) if has_waited and enrollment.link_hash else uuid4()


def receipt_for_link(token: str) -> ErasureReceipt | None:
    return ErasureReceipt.objects.filter(pk=_id_for(hash_token(token))).first()


def _id_for(link_hash: str) -> UUID:
    # Derived, so that nothing of the link has to be kept.
    return UUID(hash_token(f"receipt:{link_hash}")[:32], version=4)
