"""Running conda-smithy, which lints and renders feedstocks, with no network access."""

from pathlib import Path

from channelsmith.conda.client import isolated_environment
from channelsmith.conda.tools import installed_tool


def smithy_tools() -> Path:
    """The environment with conda-smithy."""
    return installed_tool("conda-smithy")


def smithy_environment(home: Path, tools: Path) -> dict[str, str]:
    """Environment variables under which conda-smithy contacts no host."""
    env = isolated_environment(home, tools, {"offline": True})
    # To check a conda-forge.yml, it would otherwise download the schema of conda-forge's bot.
    any_settings = home / "schema.json"
    any_settings.write_text("{}")
    return env | {"CONDA_SMITHY_BOT_SCHEMA_URI": f"file://{any_settings}"}
