"""Everything that one candidate may be told, as documents. The assistant knows nothing else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

from django.utils.text import slugify

from assessments.documents.sections import sections
from assessments.models.assessment import Assessment
from assessments.models.documents import Document
from assessments.search.retrieval import Index, Passage
from assessments.search.terms import terms

SET_UP = "set-up"
RULES = "rules"
PRIVACY = "privacy"

# Common in questions and rare in documents, so search would take them for the subject.
_CHAT_WORDS = frozenset(
    terms("get getting got hello hi know may mean means much need please say says tell thanks want")
)

# File name, category, and whether it goes with every message.
_GUIDES = (
    ("set-up", SET_UP, False),
    ("errors", SET_UP, False),
    ("rules", RULES, True),
    ("privacy", PRIVACY, False),
)


@dataclass(frozen=True)
class HelpDocument:
    name: str
    title: str
    category: str
    text: str
    preload: bool = False

    @property
    def whole(self) -> "Excerpt":
        return Excerpt(self.name, self.title, "", self.text)

    @cached_property
    def excerpts(self) -> list["Excerpt"]:
        return [
            Excerpt(self.name, section.label, anchor_of(section.heading), section.text)
            for section in sections(self.title, self.text)
        ]


@dataclass(frozen=True)
class Excerpt:
    document: str
    label: str
    anchor: str
    text: str


def anchor_of(heading: str) -> str:
    return f"on-{slugify(heading, allow_unicode=True)}" if heading else ""


def search(documents: Iterable[HelpDocument], query: str, limit: int) -> list[Excerpt]:
    excerpts = [excerpt for document in documents for excerpt in document.excerpts]
    # The label counts twice, since a heading says what its section answers.
    passages = {Passage(at, f"{e.label}\n{e.label}\n{e.text}"): e for at, e in enumerate(excerpts)}
    with Index(passages) as index:
        return [passages[found] for found in index.search(" ".join(telling_words(query)), limit)]


def telling_words(question: str) -> list[str]:
    return [term for term in terms(question) if term not in _CHAT_WORDS]


def find(documents: Sequence[HelpDocument], name: str) -> HelpDocument | None:
    return next((document for document in documents if document.name == name), None)


@cache
def built_in_guides() -> tuple[HelpDocument, ...]:
    guides = []
    for name, category, preload in _GUIDES:
        source = files(__package__).joinpath("guides", f"{name}.md").read_text(encoding="utf-8")
        heading, _, text = source.partition("\n")
        guides.append(HelpDocument(name, heading.removeprefix("# "), category, text, preload))
    return tuple(guides)


def uploaded_documents(assessment: Assessment) -> list[HelpDocument]:
    return [
        HelpDocument(row.id.hex[:12], row.title, row.category, row.text, row.preload)
        for row in Document.objects.for_candidates(assessment)
    ]
