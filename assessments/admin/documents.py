"""Reference documents: uploaded as Markdown or PDF, or typed in."""

from pathlib import PurePath
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from assessments.admin.base import Pages
from assessments.documents.reading import MAX_FILE_BYTES, read_document, tidy
from assessments.lib.errors import Refused
from assessments.models.documents import Document


class DocumentForm(forms.ModelForm[Document]):
    file = forms.FileField(
        required=False,
        help_text=f"Markdown or PDF, up to {MAX_FILE_BYTES // 2**20} MB. Replaces the text below.",
    )
    title = forms.CharField(
        max_length=200, required=False, help_text="If empty, the name of the file."
    )
    text = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 18}),
        help_text="Markdown. Of a PDF only the text is kept, and you can correct it here.",
    )

    class Meta:
        model = Document
        fields = ["title", "assessment", "category", "audience", "preload", "text"]
        help_texts = {
            "assessment": "If empty, the document serves every assessment.",
            "audience": "Candidates can read their documents before Start, through the assistant.",
            "preload": "Give the whole document to the assistant with every message.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Without the admin's buttons for adding and editing assessments.
        chooser = self.fields["assessment"]
        chooser.widget = chooser.widget.widget

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.has_error("file") or self.has_error("text"):
            return data
        upload = data["file"]
        try:
            if upload:
                self.instance.format, data["text"] = read_document(upload.read(MAX_FILE_BYTES + 1))
            elif data["text"]:
                data["text"] = tidy(data["text"])
            else:
                raise Refused("Choose a file, or type the text.")
        except Refused as refusal:
            self.add_error("file" if upload else "text", str(refusal))
        if data.get("title") == "":
            data["title"] = PurePath(upload.name).stem[:200] if upload else ""
            if not data["title"]:
                self.add_error("title", "Give the document a title.")
        return data


class DocumentAdmin(Pages[Document]):
    about = "What Ask and the candidates' assistant search, besides the brief."
    when_empty = "Add a marking guide for staff, or rules for candidates."
    form = DocumentForm
    fields = ["file", "title", "assessment", "category", "audience", "preload", "text"]
    list_display = ["title", "used_in", "category", "audience", "format", "updated_at"]
    list_filter = ["audience", "category", "assessment"]
    list_select_related = ["assessment"]
    search_fields = ["title", "text"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Document]:
        return super().get_queryset(request).defer("text")

    @admin.display(ordering="assessment__title")
    def used_in(self, document: Document) -> str:
        return str(document.assessment or "Every assessment")
