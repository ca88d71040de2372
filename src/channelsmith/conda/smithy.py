"""conda-smithy's tool environment, and settings under which it asks no host."""

from pathlib import Path

from channelsmith.conda.client import isolated_environment
from channelsmith.conda.tools import tool_environment

SMITHY = ("python 3.13.*", "conda-smithy >=3.57")


def smithy_tools() -> Path:
    return tool_environment("conda-smithy", SMITHY)


def smithy_environment(home: Path, tools: Path) -> dict[str, str]:
    env = isolated_environment(home, tools, {"offline": True})
    # It would download the schema of conda-forge's bot to check a conda-forge.yml.
    any_settings = home / "schema.json"
    any_settings.write_text("{}")
    return env | {"CONDA_SMITHY_BOT_SCHEMA_URI": f"file://{any_settings}"}
