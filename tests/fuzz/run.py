"""Fuzzes one parser with atheris, after `pip install atheris`.

    python -m tests.fuzz.run diff FOLDER -max_total_time=180

FOLDER keeps the inputs that reached new code, and those that failed. Other arguments are
libFuzzer's. Once a failure is mended, add its input to the parser's own tests.
"""

import os
import sys
from pathlib import Path

import atheris
import django


def main(name, folder, *options):
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    with atheris.instrument_imports(include=["assessments", "proxy"]):
        django.setup()
        from tests.fuzz.targets import TARGETS
    corpus = Path(folder, name)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name].seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = ["-timeout=10", "-rss_limit_mb=600", "-max_len=8192"]
    arguments = [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", *limits, *options]
    atheris.Setup(arguments, TARGETS[name].check)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
