"""A save writes only what the person changed, and an error costs them no key or file unawares."""

import hashlib
from contextlib import suppress
from typing import Any

import msgspec
from django import forms
from django.http import QueryDict
from django.utils.html import format_html

from proxy.encryption import UnreadableSecret
from proxy.models.secrets import decrypt, encrypt

CONFLICT = "Someone changed this after you opened the page{}. Save again to put yours in its place."
FILE_AGAIN = "“{}” was not kept, because the form was not saved. Choose it again."
FILE_MISSING = "“{}” is no longer attached. Choose it again, or save once more to go without it."


class _State(msgspec.Struct):
    """Travels in the page, encrypted."""

    # By field: a digest of the stored value that the page showed, a key that was typed, and the
    # name of a file that was attached.
    shown: dict[str, str] = {}
    keys: dict[str, str] = {}
    files: dict[str, str] = {}


class ChangesOnly(forms.BaseForm):
    """Mix into a form that edits something. Its template prints `form.state_input`."""

    # A form that adds something has nothing stored to compare with, only what it proposed.
    adds = False
    _earlier = _State()
    _conflicts: frozenset[str] = frozenset()

    def full_clean(self) -> None:
        if self.is_bound and isinstance(self.data, QueryDict):
            with suppress(UnreadableSecret, msgspec.DecodeError):
                sealed = decrypt(self.data.get(self.add_prefix("form_state"), ""))
                self._earlier = msgspec.json.decode(sealed, type=_State)
            self.data = self._merged(self.data.copy())
        super().full_clean()
        if not self.is_bound:
            return
        for name in self._conflicts:
            stored = ", ".join(self._stored(name))
            is_plain = isinstance(self.fields[name].widget, forms.TextInput | forms.NumberInput)
            self.add_error(name, CONFLICT.format(f", to “{stored}”" if is_plain and stored else ""))
        attached = self._attached()
        for name in self._earlier.files.keys() & self.fields.keys() - attached.keys():
            self.add_error(name, FILE_MISSING.format(self._earlier.files[name]))
        for name in attached.keys() - self.errors.keys() if self.errors else ():
            self.add_error(name, FILE_AGAIN.format(attached[name]))

    def state_input(self) -> str:
        state = _State()
        for name, field in self.fields.items():
            if isinstance(field.widget, forms.PasswordInput):
                if self.is_bound and self[name].data and name not in self.errors:
                    state.keys[name] = self[name].data
                    field.widget.attrs["placeholder"] = "Kept as you typed it, but not yet saved."
            elif not (self.adds or field.disabled or isinstance(field, forms.FileField)):
                state.shown[name] = _digest(self._stored(name))
        for name, file_name in self._attached().items():
            if FILE_AGAIN.format(file_name) in self.errors.get(name, ()):
                state.files[name] = file_name
        sealed = encrypt(msgspec.json.encode(state).decode())
        name = self.add_prefix("form_state")
        return format_html('<input type="hidden" name="{}" value="{}">', name, sealed)

    def _merged(self, data: QueryDict) -> QueryDict:
        """A field that was left as the page showed it takes the value that is stored now."""
        for name, key in self._earlier.keys.items():
            data[self.add_prefix(name)] = data.get(self.add_prefix(name)) or key
        for name in self._earlier.shown.keys() & self.fields.keys():
            shown, stored = self._earlier.shown[name], self._stored(name)
            if _digest(stored) == shown:
                continue
            posted = _as_texts(self[name].data)
            if _digest(posted) == shown:
                data.setlist(self.add_prefix(name), stored)
            elif posted != stored:
                self._conflicts |= {name}
        return data

    def _stored(self, name: str) -> list[str]:
        """As a browser would send it back untouched."""
        field = self.fields[name]
        value = field.prepare_value(self[name].initial)
        return _as_texts(value if isinstance(value, bool) else field.widget.format_value(value))

    def _attached(self) -> dict[str, str]:
        uploads = {name: self.files.get(self.add_prefix(name)) for name in self.fields}
        return {name: str(upload.name) for name, upload in uploads.items() if upload}


def _as_texts(value: Any) -> list[str]:
    if isinstance(value, bool):
        return ["on"] if value else []
    items = value if isinstance(value, list | tuple) else [value]
    texts = (str(item).replace("\r\n", "\n").strip() for item in items if item is not None)
    return sorted(filter(None, texts))


def _digest(texts: list[str]) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]
