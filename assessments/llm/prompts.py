"""Prompts that an admin may reword. `admin/prompts.py` lists them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from django.db import IntegrityError, transaction

from assessments.llm.context import clean
from assessments.models.llm import PromptVersion
from assessments.models.staff import User

MAX_PROMPT_CHARS = 20_000


@dataclass(frozen=True)
class Wording:
    """Version 0 is text that no admin saved here, such as the built-in wording."""

    name: str
    version: int
    text: str

    @property
    def sha256(self) -> str:
        return hashlib.sha256(clean(self.text).encode()).hexdigest()

    def current(self) -> "Wording":
        return self


@dataclass(frozen=True)
class Prompt:
    name: str
    title: str
    role: str
    default: str
    validator: Callable[[str], None] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "default", self.default.strip())

    def current(self) -> Wording:
        saved = PromptVersion.objects.filter(name=self.name).order_by("-version").first()
        if saved is None:
            return Wording(self.name, 0, self.default)
        return Wording(self.name, saved.version, saved.text or self.default)

    def save(self, text: str, *, author: User | None) -> Wording:
        """Add a version, unless the text is unchanged. Raises ValueError for unfit text."""
        text = clean(text).replace("\r\n", "\n").strip()
        if not text:
            raise ValueError("A prompt cannot be empty.")
        if len(text) > MAX_PROMPT_CHARS:
            raise ValueError(f"A prompt can have at most {MAX_PROMPT_CHARS:,} characters.")
        if self.validator:
            self.validator(text)
        current = self.current()
        if text == current.text:
            return current
        try:
            with transaction.atomic():
                PromptVersion.objects.create(
                    name=self.name,
                    version=current.version + 1,
                    text="" if text == self.default else text,
                    author=author,
                )
        except IntegrityError:
            raise ValueError("Someone else just changed this prompt. Reload it.") from None
        return self.current()
