"""Structured logs that hold no prompts, keys or links."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime

_CREDENTIAL = re.compile(r"(/c/|/join/|\bhk-|\bht-|\bsk-|[?&]key=)[\w.-]{8,}")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        for name, value in vars(record).items():
            if name not in _STANDARD_FIELDS and isinstance(value, str | int | float | None):
                line[name] = value
        if record.exc_info and record.exc_info[0]:
            # An exception's text can quote a row or a prompt; its type and place cannot.
            line["exception"] = record.exc_info[0].__qualname__
            line["stack"] = [
                f"{frame.filename}:{frame.lineno} {frame.name}"
                for frame in traceback.extract_tb(record.exc_info[2])
            ]
        return _CREDENTIAL.sub(r"\1[hidden]", json.dumps(line))


def _message(record: logging.LogRecord) -> str:
    # Celery puts the exception's text in the message as well.
    if record.name == "celery.app.trace" and isinstance(record.args, dict):
        return f"Task {record.args.get('name')} failed"
    return record.getMessage()
