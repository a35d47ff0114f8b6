"""Where an install keeps its data when HERMES_DATA_DIR does not say."""

import os
from pathlib import Path


def default_data_dir(name: str = "hermes") -> Path:
    """Under the home folder, so that commands find the same install from anywhere."""
    return Path(os.getenv("XDG_DATA_HOME") or Path.home() / ".local" / "share") / name
