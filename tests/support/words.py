import re


def words_in(text):
    """Whole words in lower case. A short name also turns up by chance inside ids and tokens."""
    return set(re.findall(r"[^\W_]+", text.lower()))


def one_line(page):
    """Templates wrap their sentences."""
    return " ".join(page.split())
