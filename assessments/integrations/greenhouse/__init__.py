"""Greenhouse Recruiting, by its webhooks and Harvest v3."""

from assessments.integrations.greenhouse import api, webhook
from assessments.integrations.system import System

SYSTEM = System(
    credentials={"client_id": "Client ID", "client_secret": "Client secret"},
    api_base_url="https://harvest.greenhouse.io",
    auth_base_url="https://auth.greenhouse.io",
    credentials_help=f"""\
In Greenhouse, open **Configure → Dev Center → API Credentials** and create credentials of the
type **Harvest V3 (OAuth)**. Under **Manage Scopes**, allow:

- `{api.NOTES_SCOPE}`, to write notes
- `{api.CANDIDATES_SCOPE}`, to look up an email address that a webhook lacked""",
    webhook_help="""\
In Greenhouse, open **Configure → Dev Center → Web Hooks**. With this URL and secret, add a web
hook for each of three events: **candidate has changed stage**, **candidate rejected** and
**candidate unrejected**.""",
    is_signed=webhook.is_signed,
    delivery_header="Greenhouse-Event-ID",
    read=webhook.read,
    test=api.test,
    look_up=api.look_up,
    write_note=api.write_note,
)
