"""A candidate's export: a zip of readable HTML, versioned JSON and the raw exchanges."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpRequest, StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils import timezone

from assessments import access, audit
from assessments.lib.downloads import download
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment, State
from assessments.models.organisation import Organisation
from assessments.privacy import export_data
from assessments.privacy.export_html import readable_sections
from assessments.review.outcome import review_held_until
from assessments.snapshots import privacy as snapshots
from assessments.transcript.clock import Clock
from assessments.transcript.display import blocks
from assessments.transcript.notes import notes_by_turn
from proxy.archive.bodies import BodyReader
from proxy.archive.codec import DamagedBody
from proxy.models import Exchange, SetAsideEntry

FORMAT = "hermes-export"
FORMAT_VERSION = 1

File = tuple[str, Iterable[str | bytes]]


def export_response(
    request: HttpRequest, enrollment: Enrollment, actor: audit.Actor
) -> StreamingHttpResponse:
    if enrollment.state == State.ERASED:
        raise Conflict("This candidate has been erased, so there is nothing to export.")
    access.refuse_if_withheld(enrollment)
    audit.record(actor, "exported", enrollment)
    name = f"hermes-export-{enrollment.id.hex[:6]}.zip"
    return download(
        request,
        export_chunks(enrollment, self_service=actor == audit.CANDIDATE),
        name,
        "application/zip",
    )


def export_chunks(enrollment: Enrollment, *, self_service: bool = False) -> Iterator[bytes]:
    sink = _Sink()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in _files(enrollment, self_service):
            with archive.open(name, "w") as file:
                for piece in pieces:
                    file.write(piece.encode() if isinstance(piece, str) else piece)
                    if len(sink.waiting) > 256 * 1024:
                        yield sink.take()
    yield sink.take()


class _Sink(io.RawIOBase):
    """Cannot seek, which makes zipfile write each entry once, front to back."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def take(self) -> bytes:
        taken, self.waiting = bytes(self.waiting), bytearray()
        return taken


def _files(enrollment: Enrollment, self_service: bool) -> Iterator[File]:
    held = export_data.short_sections(enrollment)
    if self_service and (until := review_held_until(enrollment)):
        held = export_data.without_review(held, until, Organisation.load().contact_email)
    if not self_service:
        held = export_data.without_help_questions(held)
    context = {"enrollment": enrollment, "held": held, "others": readable_sections(held)}
    yield "index.html", [render_to_string("export/index.html", context)]
    yield "transcript.html", _transcript(enrollment)
    yield "data.json", _json(enrollment, held)
    for name in ("hermes.css", "transcript.css", "portal.css"):
        yield f"style/{name}", [Path(str(finders.find(f"hermes/{name}"))).read_bytes()]
    for page in export_data.pages(enrollment.submissions.all(), 1):
        for submission in page:
            yield export_data.submission_file(submission.version), [bytes(submission.diff)]
    for page in export_data.pages(SetAsideEntry.objects.filter(account=enrollment.pk), 1):
        for entry in page:
            yield f"unreadable/{entry.pk}", [bytes(entry.header), "\n", bytes(entry.body)]
    yield from snapshots.export_files(enrollment)
    yield from _bodies(enrollment)


def _bodies(enrollment: Enrollment) -> Iterator[File]:
    reader = BodyReader(remembered_bytes=4 * 2**20)
    for exchange in list(Exchange.objects.filter(account=enrollment.pk).only("pk")):
        for direction in ("request", "response"):
            try:
                body = reader.read(exchange, direction)
            except DamagedBody as damage:
                body = str(damage).encode()
            yield export_data.body_file(exchange.pk, direction), [body]


def _json(enrollment: Enrollment, held: dict[str, Any]) -> Iterator[str]:
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "exported_at": timezone.now()}
    yield _encoded(head | held, indent=1).removesuffix("\n}")
    long = {"turns": export_data.turns(enrollment), "exchanges": export_data.exchanges(enrollment)}
    for name, rows in long.items():
        yield f',\n "{name}": ['
        for index, row in enumerate(rows):
            yield f"{',' if index else ''}\n  {_encoded(row)}"
        yield "\n ]"
    yield "\n}\n"


def _encoded(value: object, indent: int | None = None) -> str:
    return json.dumps(value, cls=DjangoJSONEncoder, ensure_ascii=False, indent=indent)


def _transcript(enrollment: Enrollment) -> Iterator[str]:
    page = render_to_string("export/transcript.html", {"enrollment": enrollment})
    before, _, after = page.rpartition("<!-- turns -->")
    yield before
    clock, previous, notes = Clock.of(enrollment), None, notes_by_turn(enrollment)
    for rows in export_data.pages(enrollment.turns.all()):
        if turns := list(rows):
            shown = blocks(turns, clock, previous=previous, cut=False, mask=str, remarks=notes)
            context = {"blocks": shown, "turn_remarks": "portal/_turn_notes.html"}
            yield render_to_string("transcript/turns.html", context)
            previous = turns[-1]
    yield after
