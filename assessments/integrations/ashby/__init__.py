"""Ashby, by its webhooks and its public API."""

from assessments.integrations.ashby import api, webhook
from assessments.integrations.system import System

SYSTEM = System(
    credentials={"api_key": "API key"},
    api_base_url="https://api.ashbyhq.com",
    auth_base_url="",
    credentials_help="""\
In Ashby, open **Admin → Integrations → API Credentials** and create a key with these permissions:

- **Candidates: write**, to write notes
- **Candidates: read**, to look up a job or an email address that a webhook lacked
- **API Keys: read**, so that Hermes can test the other two""",
    webhook_help="""\
In Ashby, open **Admin → Integrations → Webhooks**. With this URL, and the secret as its secret
token, add a webhook of the type **Candidate Application Changed Stage**. Archiving an application
is a change of stage, so one is enough.""",
    is_signed=webhook.is_signed,
    # The body has the delivery's id.
    delivery_header="",
    read=webhook.read,
    test=api.test,
    look_up=api.look_up,
    write_note=api.write_note,
)
