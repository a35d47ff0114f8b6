from collections.abc import Collection

from assessments import audit


def record_change(
    actor: audit.Actor, kind: str, name: str, changed: Collection[str] | None
) -> None:
    """Audit a setting by its fields' names, never their values. `changed` is None for a new one."""
    if changed is None:
        audit.record(actor, f"{kind}_added", detail=name)
    elif changed:
        audit.record(actor, f"{kind}_changed", detail=f"{name}: {', '.join(sorted(changed))}")
