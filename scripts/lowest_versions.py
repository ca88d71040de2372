"""Print pip constraints that hold each of the users' dependencies to the lowest version declared."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

DEVELOPMENT_EXTRAS = ("test", "dev")


def main() -> None:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = [
        lines for name, lines in project["optional-dependencies"].items() if name not in DEVELOPMENT_EXTRAS
    ]
    for lines in (project["dependencies"], *extras):
        for requirement in map(Requirement, lines):
            floors = [bound.version for bound in requirement.specifier if bound.operator == ">="]
            if not floors:
                raise SystemExit(f"error: pyproject.toml gives {requirement.name} no lowest version (>=)")
            print(f"{requirement.name}=={floors[0]}")


if __name__ == "__main__":
    main()
