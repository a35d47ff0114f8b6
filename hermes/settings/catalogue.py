"""Every environment variable that configures Hermes, as `hermes reference` prints it.

A test fails when the settings read a variable that is not here, or stop reading one that is.
"""

from typing import NamedTuple


class Variable(NamedTuple):
    name: str
    meaning: str
    default: str = ""


SETTINGS = [
    Variable(
        "HERMES_DATA_DIR",
        "The data folder. `serve --demo` uses `hermes-demo` beside the default",
        "`~/.local/share/hermes`",
    ),
    Variable(
        "HERMES_PUBLIC_URL",
        "Scheme and host for links and tools. Hermes answers only under this name and on loopback",
        "The address being served",
    ),
    Variable("DATABASE_URL", "`postgres://…`, for the scaled size"),
    Variable(
        "REDIS_URL",
        "`redis://…`, for the scaled size. `rediss://` checks the certificate; add "
        "`?ssl_ca_certs=FILE` for your own authority",
    ),
    Variable("SECRET_KEY", "Signs sessions. The scaled size requires it", "Generated"),
    Variable(
        "HERMES_ENCRYPTION_KEYS",
        "Encrypt stored secrets. They are separated by commas, have 32 characters or more each, "
        "and the first encrypts. The scaled size requires them",
        "Generated",
    ),
    Variable(
        "EMAIL_URL",
        "`smtp://`, `smtp+tls://` or `smtp+ssl://`, then `USER:PASSWORD@HOST:PORT`. `+tls` is "
        "STARTTLS, except on port 465",
        "No mail",
    ),
    Variable("HERMES_FROM_EMAIL", "The sender of mail", "`hermes@` the public host"),
    Variable("HERMES_OIDC_ISSUER", "The address of an OpenID Connect issuer, for single sign-on"),
    Variable("HERMES_OIDC_CLIENT_ID", "Required with an issuer"),
    Variable("HERMES_OIDC_CLIENT_SECRET", "Required with an issuer"),
    Variable("HERMES_OIDC_NAME", "Its name on the sign-in page", "single sign-on"),
    Variable(
        "HERMES_OIDC_TRUSTED_DOMAINS",
        "Your own mail domains, whose addresses count as verified when your tenant's issuer does "
        "not say. Entra ID needs this or the claim `xms_edov`. Guests never count",
    ),
    Variable("HERMES_METRICS_TOKEN", "The bearer token for `/metrics`", "No metrics"),
    Variable(
        "HERMES_ALLOW_PRIVATE_WEBHOOKS",
        "Lets webhooks, integrations and starters' repositories be at private addresses",
        "`false`",
    ),
    Variable("HERMES_LOG_LEVEL", "For Hermes's own messages. `DEBUG` logs every call", "`INFO`"),
    Variable("HERMES_DEBUG", "Shows Django's debug pages", "`false`"),
]

# Read by libraries, under their usual names.
STANDARD = [
    Variable(
        "FORWARDED_ALLOW_IPS",
        "Proxies whose `X-Forwarded-For` is believed, which sign-in throttling relies on",
        "`127.0.0.1`",
    ),
    Variable("HTTPS_PROXY", "`http://USER:PASSWORD@HOST:PORT`, for calls to `https://` providers"),
    Variable("NO_PROXY", "Hosts to call without that proxy"),
    Variable("SSL_CERT_FILE", "A file of certificate authorities, such as your company's"),
]
