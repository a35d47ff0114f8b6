"""Greenhouse, Ashby and Slack on loopback. Each refuses what its documentation does not allow.

    with Greenhouse() as ats:
        ats.webhook_url = api.post("integrations/", ats.settings("limiter"))["webhook_url"]
        ats.move(ats.apply("Ada Sample", "ada@example.com"))

Hermes needs HERMES_ALLOW_PRIVATE_WEBHOOKS=true to reach them. All their data is made up.
"""

import base64
import hmac
import itertools
import json
import threading
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx

# In every webhook, and of no use to Hermes.
PHONE = "555-0100-4242"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server = self.server
        server.calls.append(self.path)
        status, reply, *extra = (
            server.faults.pop(0)
            if server.faults
            else server.answer(self.command, self.path, self.headers, body)
        )
        content = reply.encode() if isinstance(reply, str) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(*extra)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *args):
        pass


class _StandIn(ThreadingHTTPServer):
    """`faults` are answered first, one to a call: (status, body) or (status, body, headers)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.calls, self.faults = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


def _basic(user, password=""):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _json_object(headers, body):
    is_json = headers.get("Content-Type", "").startswith("application/json")
    try:
        given = json.loads(body) if is_json else None
    except ValueError:
        return None
    return given if isinstance(given, dict) else None


@dataclass
class Applicant:
    id: object
    candidate_id: object
    name: str
    email: str
    job: object
    stage: object = None
    is_rejected: bool = False
    changed_at: datetime = datetime(2026, 1, 5, tzinfo=UTC)


@dataclass
class Webhook:
    body: bytes
    headers: dict


class _TrackingSystem(_StandIn):
    """`move`, `reject` and `reopen` return their webhook, and deliver it unless told not to."""

    secret = "sample-webhook-secret"
    webhook_url = None

    def __init__(self):
        super().__init__()
        self.applicants, self.notes = [], []

    def settings(self, assessment):
        """The body of `POST integrations/`, with a rule from `TAKE_HOME` to this slug."""
        rule = {"job": str(self.JOB), "stage": str(self.TAKE_HOME), "assessment": assessment}
        given = {"webhook_secret": self.secret, "api_base_url": self.url, "rules": [rule]}
        return {"kind": type(self).__name__.lower(), **given, **self.credentials()}

    def apply(self, name, email, job=None):
        self.applicants.append(
            Applicant(self.new_id(), self.new_id(), name, email, job or self.JOB)
        )
        return self.applicants[-1]

    def move(self, applicant, stage=None, *, deliver=True):
        applicant.stage = stage or self.TAKE_HOME
        return self._changed(applicant, "move", deliver)

    def reject(self, applicant, *, deliver=True):
        applicant.is_rejected = True
        return self._changed(applicant, "reject", deliver)

    def reopen(self, applicant, *, deliver=True):
        applicant.is_rejected = False
        return self._changed(applicant, "reopen", deliver)

    def _changed(self, applicant, change, deliver):
        applicant.changed_at += timedelta(minutes=1)
        webhook = self.signed(self.event(applicant, change))
        if deliver:
            assert (status := self.deliver(webhook)) == 200, status
        return webhook

    def signed(self, event, secret=None):
        # As Greenhouse does, so that a receiver which serialises it again gets another signature.
        text = event if isinstance(event, str) else json.dumps(event, indent=1)
        body = text.replace("<", "\\u003c").encode()
        digest = hmac.new((secret or self.secret).encode(), body, "sha256").hexdigest()
        return Webhook(body, {"Content-Type": "application/json", **self.headers(digest)})

    def deliver(self, webhook):
        """Returns the status."""
        sent = {"content": webhook.body, "headers": webhook.headers}
        return httpx.post(self.webhook_url, **sent, timeout=60, trust_env=False).status_code

    def notes_on(self, applicant):
        return [text for id_, text in self.notes if id_ == applicant.candidate_id]

    def _find(self, **wanted):
        return next((a for a in self.applicants if wanted.items() <= vars(a).items()), None)


class Greenhouse(_TrackingSystem):
    JOB, TAKE_HOME, INTERVIEW = 4_100_200, 7_300_400, 7_300_500
    STAGES = {TAKE_HOME: "Take-home test", INTERVIEW: "Interview"}

    def __init__(self):
        super().__init__()
        self.client_secret, self.tokens = "sample-client-secret", set()
        self.scopes = {"harvest:notes:create", "harvest:candidates:list"}
        self.new_id = itertools.count(9_876_543_210).__next__

    def credentials(self):
        secret = self.client_secret
        return {"client_id": "sample-client", "client_secret": secret, "auth_base_url": self.url}

    def headers(self, digest):
        return {"Signature": f"sha256 {digest}", "Greenhouse-Event-ID": str(uuid.uuid4())}

    def event(self, applicant, change):
        at = f"{applicant.changed_at:%Y-%m-%dT%H:%M:%SZ}"
        people = "https://app.greenhouse.io/people"
        application = {
            "id": applicant.id,
            "url": f"{people}/{applicant.candidate_id}?application_id={applicant.id}",
            "prospect": False,
            "status": "rejected" if applicant.is_rejected else "active",
            "rejected_at": at if applicant.is_rejected else None,
            "last_activity_at": at,
            "current_stage": {"id": applicant.stage, "name": self.STAGES.get(applicant.stage)}
            if applicant.stage
            else None,
            "jobs": [{"id": applicant.job, "name": "Sample <Engineer>", "requisition_id": None}],
            "candidate": self._candidate(applicant),
        }
        actions = {"reject": "reject_candidate", "reopen": "unreject_candidate"}
        action = actions.get(change, "candidate_stage_change")
        return {"action": action, "payload": {"application": application}}

    def _candidate(self, applicant):
        first, _, last = applicant.name.partition(" ")
        addresses = [
            {"value": "desk@employer.example", "type": "work"},
            {"value": applicant.email, "type": "personal"},
        ]
        return {
            "id": applicant.candidate_id,
            "first_name": first,
            "last_name": last,
            "can_email": True,
            "is_private": False,
            "email_addresses": addresses if applicant.email else [],
            "phone_numbers": [{"value": PHONE, "type": "mobile"}],
        }

    def answer(self, method, path, headers, body):
        route, given = (method, urlsplit(path).path), headers.get("Authorization", "")
        if route == ("POST", "/token"):
            return self._token(given, headers, body)
        scope = {
            ("POST", "/v3/notes"): "harvest:notes:create",
            ("GET", "/v3/candidates"): "harvest:candidates:list",
        }.get(route)
        if not scope:
            return 404, {"message": "Not found"}
        if given not in {f"Bearer {token}" for token in self.tokens}:
            return 401, {"message": "Unauthorized"}
        if scope not in self.scopes:
            return 403, {"message": "Forbidden"}
        if method == "POST":
            return self._note(_json_object(headers, body) or {})
        ids = parse_qs(urlsplit(path).query)["ids"][0].split(",")
        return 200, [self._candidate(a) for a in self.applicants if str(a.candidate_id) in ids]

    def _token(self, given, headers, body):
        if given != _basic("sample-client", self.client_secret):
            return 401, {"error": "invalid_client"}
        is_form = headers.get("Content-Type") == "application/x-www-form-urlencoded"
        if not is_form or parse_qs(body.decode()) != {"grant_type": ["client_credentials"]}:
            return 400, {"error": "unsupported_grant_type"}
        self.tokens.add(token := f"sample-token-{uuid.uuid4().hex}")
        return 200, {"token_type": "Bearer", "access_token": token, "expires_in": 3600}

    def _note(self, note):
        required = {"candidate_id", "body", "note_type", "visibility"}
        ids = {"candidate_id": note.get("candidate_id")}
        ids |= {"id": note["application_id"]} if "application_id" in note else {}
        if not (
            required <= note.keys() <= required | {"application_id", "user_id", "subject"}
            and self._find(**ids)
            and isinstance(note["body"], str)
            and note["note_type"] in ("NOTE", "ACTIVITY", "EMAIL")
            and note["visibility"] in ("admin_only", "private", "public")
        ):
            return 422, {"message": "Unprocessable Content"}
        self.notes.append((note["candidate_id"], note["body"]))
        return 201, {"id": len(self.notes), **note}


class Ashby(_TrackingSystem):
    JOB, TAKE_HOME, INTERVIEW, ARCHIVED = (str(uuid.UUID(int=n, version=4)) for n in range(1, 5))
    STAGES = {TAKE_HOME: "Take-home test", INTERVIEW: "Interview", ARCHIVED: "Archived"}

    def __init__(self):
        super().__init__()
        self.api_key = "sample-ashby-key"
        self.scopes = {"candidates:read", "candidates:write", "apiKeys:read"}

    def new_id(self):
        return str(uuid.uuid4())

    def credentials(self):
        return {"api_key": self.api_key}

    def headers(self, digest):
        return {"Ashby-Signature": f"sha256={digest}"}

    def event(self, applicant, change):
        data = {"application": self._application(applicant)}
        return {"webhookActionId": self.new_id(), "action": "candidateStageChange", "data": data}

    def _application(self, applicant):
        stage = self.ARCHIVED if applicant.is_rejected else applicant.stage
        candidate = {"id": applicant.candidate_id, "name": applicant.name}
        candidate["primaryPhoneNumber"] = {"value": PHONE}
        if applicant.email:
            candidate["primaryEmailAddress"] = {"value": applicant.email, "type": "Personal"}
        return {
            "id": applicant.id,
            "updatedAt": f"{applicant.changed_at:%Y-%m-%dT%H:%M:%S}.000Z",
            "status": "Archived" if applicant.is_rejected else "Active",
            "currentInterviewStage": {"id": stage, "title": self.STAGES.get(stage)},
            "job": {"id": applicant.job, "title": "Sample <Engineer>"},
            "candidate": candidate,
        }

    def answer(self, method, path, headers, body):
        scope = {
            "/apiKey.info": "apiKeys:read",
            "/application.info": "candidates:read",
            "/candidate.createNote": "candidates:write",
        }.get(path)
        if method != "POST" or not scope:
            return 404, "Not Found"
        if headers.get("User-Agent", "python").startswith("python"):
            return 403, "<html>Blocked</html>"
        if headers.get("Authorization") != _basic(self.api_key):
            return 401, "Unauthorized"
        if scope not in self.scopes:
            return 403, {"success": False, "errors": ["missing_endpoint_permission"]}
        given = _json_object(headers, body)
        is_sound = given is not None and headers.get("Accept") == "application/json; version=1"
        if results := is_sound and self._results(path, given):
            return 200, {"success": True, "results": results}
        return 200, {"success": False, "errors": ["invalid_input"]}

    def _results(self, path, given):
        if path == "/apiKey.info":
            return {"title": "Sample key", "scopes": sorted(self.scopes)}
        if path == "/application.info":
            found = self._find(id=given.get("applicationId"))
            return found and self._application(found)
        if not (
            given.keys() <= {"candidateId", "note", "sendNotifications"}
            and self._find(candidate_id=given.get("candidateId"))
            and isinstance(given.get("note"), str)
        ):
            return None
        self.notes.append((given["candidateId"], given["note"]))
        return {"id": self.new_id()}


class Slack(_StandIn):
    """An incoming webhook at `hook_url`, which takes one message every `gap` seconds."""

    PATH = "/services/T000/B000/sample-slack-secret"

    def __init__(self, gap=1):
        super().__init__()
        self.hook_url, self.gap = self.url + self.PATH, gap
        self.messages, self._free_at = [], 0

    def answer(self, method, path, headers, body):
        if (method, path) != ("POST", self.PATH):
            return 404, "no_service"
        if time.monotonic() < self._free_at:
            return 429, "rate_limited", {"Retry-After": "1"}
        if (message := _json_object(headers, body)) is None:
            return 400, "invalid_payload"
        if not message.get("text"):
            return 400, "no_text"
        self._free_at = time.monotonic() + self.gap
        self.messages.append(message)
        return 200, "ok"
