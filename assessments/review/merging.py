"""Merging a scorecard from one tab with what another tab has saved since."""

from assessments.review.scorecards import Rating

BLANK = Rating(level="", note="", turns=[])


def merge_rating(shown: Rating, posted: Rating, stored: Rating) -> Rating:
    """`shown` is what the posting tab last knew to be stored."""
    cited = (each.get("evidence", []) for each in (shown, posted, stored))
    return Rating(
        level=stored["level"] if posted["level"] == shown["level"] else posted["level"],
        note=merge_text(shown["note"], posted["note"], stored["note"]),
        turns=_merge_list(shown["turns"], posted["turns"], stored["turns"]),
        evidence=_merge_list(*cited),
    )


def _merge_list(shown: list[str], posted: list[str], stored: list[str]) -> list[str]:
    kept = [item for item in stored if item in posted or item not in shown]
    return kept + [item for item in posted if item not in shown]


def merge_text(shown: str, posted: str, stored: str) -> str:
    """Where both tabs wrote, both texts are kept."""
    shown, posted = (text.replace("\r\n", "\n").strip() for text in (shown, posted))
    if posted in (shown, stored):
        return stored
    if stored == shown or (stored and stored in posted) or not stored:
        return posted
    if shown and stored.endswith(f"\n\n{shown}"):
        return stored.removesuffix(shown) + posted
    if not posted or stored.endswith(f"\n\n{posted}"):
        return stored
    return f"{stored}\n\n{posted}"
