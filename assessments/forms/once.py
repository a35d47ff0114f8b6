"""A form that is sent twice acts once, and gets the same answer both times.

A form is known by its CSRF token, which is masked anew for each page, or by `{% once %}`, together
with all that was filled in. An answer may hold a key or a name, so it is encrypted with a key made
from that form: the server can read it only while the repeat is in its hands.
"""

import base64
import hashlib
import re
import time
import zlib
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import msgspec
from cryptography.fernet import Fernet
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import IntegrityError, connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone

from assessments.models.forms import SentForm
from proxy.archive.pacing import delete_in_steps

View = Callable[[HttpRequest], HttpResponseBase]

REMEMBERED_FOR = timedelta(days=1)
MAX_WAIT_SECONDS = 60

_CHANGE = re.compile(r'\s*(?:INSERT INTO|UPDATE|DELETE FROM) "(?!django_session)')


class _Answer(msgspec.Struct):
    status: int
    headers: dict[str, str]
    cookies: list[str]
    body: bytes


def act_once(get_response: View) -> View:
    """Middleware. It stands outside sessions and messages, so that it sees their cookies."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not (secret := _secret_of(request)):
            return get_response(request)
        cipher = Fernet(base64.urlsafe_b64encode(secret))
        key = hashlib.sha256(secret).hexdigest()
        row = SentForm.objects.filter(pk=key)
        give_up_at = time.monotonic() + MAX_WAIT_SECONDS
        while not _claim(key):
            if answer := row.values_list("answer", flat=True).first():
                return _unpacked(cipher.decrypt(bytes(answer)))
            if time.monotonic() > give_up_at:
                advice = "It may still be under way. Go back and reload to see how it stands."
                context = {"title": "This form was already sent", "advice": advice}
                return render(request, "error.html", context, status=409)
            time.sleep(0.1)
        changes: list[bool] = []

        def watch(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
            changes.append(bool(_CHANGE.match(sql)))
            return execute(sql, *rest)

        with connection.execute_wrapper(watch):
            response = get_response(request)
        # What changed nothing, such as a preview, can simply be done again.
        if any(changes) and isinstance(response, HttpResponse) and response.status_code < 400:
            row.update(answer=cipher.encrypt(_packed(response)))
        else:
            row.delete()
        return response

    return middleware


def forget_old_forms() -> None:
    delete_in_steps(SentForm.objects.filter(sent_at__lt=timezone.now() - REMEMBERED_FOR))


def _secret_of(request: HttpRequest) -> bytes:
    if request.method != "POST" or request.path.startswith("/api/"):
        return b""
    if not (request.POST.get("once") or request.POST.get("csrfmiddlewaretoken")):
        return b""
    files = [
        (name, _digest(upload)) for name in request.FILES for upload in request.FILES.getlist(name)
    ]
    sender = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    parts = (
        settings.SECRET_KEY,
        sender,
        request.get_full_path(),
        list(request.POST.lists()),
        files,
    )
    return hashlib.sha256(ascii(parts).encode()).digest()


def _digest(upload: UploadedFile) -> str:
    digest = hashlib.sha256()
    for chunk in upload.chunks():
        digest.update(chunk)
    upload.seek(0)
    return digest.hexdigest()


def _claim(key: str) -> bool:
    if SentForm.objects.filter(pk=key).exists():
        return False
    try:
        with transaction.atomic():
            SentForm.objects.create(pk=key)
    except IntegrityError:
        return False
    return True


def _packed(response: HttpResponse) -> bytes:
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    answer = _Answer(response.status_code, dict(response.items()), cookies, response.content)
    return zlib.compress(msgspec.msgpack.encode(answer))


def _unpacked(packed: bytes) -> HttpResponse:
    answer = msgspec.msgpack.decode(zlib.decompress(packed), type=_Answer)
    location = answer.headers.get("Location")
    response = HttpResponseRedirect(location) if location else HttpResponse(answer.body)
    response.status_code = answer.status
    for name, value in answer.headers.items():
        response[name] = value
    for cookie in answer.cookies:
        response.cookies.load(cookie)
    return response
