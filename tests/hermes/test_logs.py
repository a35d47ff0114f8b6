import json
import logging
import sys

from hermes.logs import JsonFormatter


def line(message, exc_info=None):
    record = logging.LogRecord("hermes", logging.ERROR, "", 0, message, (), exc_info)
    return JsonFormatter().format(record)


def test_links_and_keys_are_hidden():
    logged = json.loads(line("GET /c/abcdefgh123/ with hk-abcdefgh123 and ?key=abcdefgh123"))
    assert logged["message"] == "GET /c/[hidden]/ with hk-[hidden] and ?key=[hidden]"


def test_an_exception_is_placed_but_not_quoted():
    try:
        int("what the candidate typed")
    except ValueError:
        logged = line("Failed", sys.exc_info())
    assert "candidate typed" not in logged
    assert json.loads(logged)["exception"] == "ValueError"
    assert "test_logs.py" in json.loads(logged)["stack"][0]
