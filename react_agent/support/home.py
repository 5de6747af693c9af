"""Where react-agent keeps its data."""

import os
from pathlib import Path


def home() -> Path:
    """The data folder: `REACT_AGENT_HOME`, else the platform's. It may not exist yet."""
    if chosen := os.environ.get("REACT_AGENT_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("react-agent", appauthor=False)
