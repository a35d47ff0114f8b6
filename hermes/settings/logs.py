"""One JSON object a line on stderr."""

from django.core.exceptions import ImproperlyConfigured

from hermes.settings import values

_level = values.text("HERMES_LOG_LEVEL", "INFO").upper()
if _level not in {"DEBUG", "INFO", "WARNING", "ERROR"}:
    raise ImproperlyConfigured("HERMES_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "hermes.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    # Libraries log URLs and bodies at lower levels, so only Hermes's own level can be lowered.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "hermes": {"level": _level},
        "assessments": {"level": _level},
        "proxy": {"level": _level},
    },
}
