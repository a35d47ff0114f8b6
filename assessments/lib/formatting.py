"""Amounts, times and lists as people read them."""

from collections.abc import Sequence


def dollars(micros: int | None) -> str:
    if micros is None:
        return "–"
    amount = micros / 1_000_000
    if 0 < amount < 0.01:
        return f"${amount:.4f}" if amount >= 0.0001 else "under $0.0001"
    return f"${amount:,.2f}".removesuffix(".00")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 60:
        return f"{int(seconds)} s"
    hours, minutes = divmod(int(seconds) // 60, 60)
    if hours >= 72:
        return days(hours // 24)
    return " ".join(f"{n} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)


def counted(count: int, noun: str) -> str:
    """For nouns whose plural ends in a plain s."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def first_few(names: Sequence[str], limit: int) -> str:
    shown, more = ", ".join(names[:limit]), len(names) - limit
    return f"{shown} and {more:,} more" if more > 0 else shown


def days(count: int) -> str:
    return counted(count, "day")


def compact(count: int | None) -> str:
    """1,234 stays whole; 12,345 is 12.3k."""
    if count is None:
        return "–"
    if count < 10_000:
        return f"{count:,}"
    return f"{count / 1000:.1f}k" if count < 999_950 else f"{count / 1_000_000:.1f}M"
