"""Merging a scorecard from one tab with what another tab has saved since."""

from assessments.review.scorecards import Rating

BLANK = Rating(level="", note="", turns=[])


def merge_rating(shown: Rating, posted: Rating, stored: Rating) -> Rating:
    """`shown` is what the posting tab last knew to be stored."""
    dropped = set(shown["turns"]) - set(posted["turns"])
    added = [turn for turn in posted["turns"] if turn not in shown["turns"]]
    return Rating(
        level=stored["level"] if posted["level"] == shown["level"] else posted["level"],
        note=merge_text(shown["note"], posted["note"], stored["note"]),
        turns=[turn for turn in stored["turns"] if turn not in dropped] + added,
    )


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
