"""English words that mean the same in a question about requirements, whatever the task."""

from functools import cache

from assessments.search.retrieval import stems

_GROUPS = """
twice duplicate double dupe repeat repeated again already multiple
expire expiry expired lapse timeout stale outdated ttl
error exception throw raise fail failure crash
down outage unavailable unreachable offline
refuse reject deny forbid disallow
invalid malformed bad validate validation illegal
missing unknown nonexistent absent
nobody noone everyone everybody
zero 0 empty
null none nil
large big huge larger bigger biggest largest size exceed oversize
performance speed fast slow efficient efficiency scale
deterministic reproducible stable random randomness seed
inclusive include exclusive exclude
consecutive row adjacent successive
fair fairness even evenly equal equally balance balanced
delete remove drop erase
change modify mutate edit alter
reduce lower shrink decrease
latest last newest later recent recently
first earliest oldest front head
disagree conflict clash differ contradict mismatch overlap
skip bypass jump
split partial divide
round rounding decimal fraction
refund reimburse credit repay
library dependency package npm pip
anonymous guest visitor unauthenticated
holiday vacation leave away
weekend saturday sunday
start begin began
character symbol format delimiter separator
concurrent parallel simultaneous pending inflight flight race
copy clone freeze immutable
complain complaint
rewrite refactor redo scratch
range period window
fee charge cost
"""
_CHATTER = """
hi hello hey thanks thank please quick question wondering wonder want wanted ask check sure ok okay
right fine like need get got think assume assuming guess just really actually say says said e g eg
example one someone something anything thing things happen happens handle supposed expected way make
still also may might must shall let know tell mean means use case
"""


@cache
def _tables() -> tuple[dict[str, str], frozenset[str]]:
    groups = [stems(line) for line in _GROUPS.strip().splitlines()]
    return {stem: group[0] for group in groups for stem in group}, frozenset(stems(_CHATTER))


def concepts(text: str) -> list[str]:
    """The text's stems, with one standing for each group of synonyms."""
    same, chatter = _tables()
    return [same.get(stem, stem) for stem in stems(text) if stem not in chatter]
