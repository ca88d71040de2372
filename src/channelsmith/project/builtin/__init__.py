"""The recipes and build logic that ship with channelsmith, and that every project can use.

`recipes/` holds the stack mutex, `-devel`, torch-compat and the repacks of PyTorch, Python and NumPy.
`logic/` holds scripts that run inside a build or a smoke test, on the stack's own Python from 3.7 on.
channelsmith copies them into each build and never imports them.
"""

import json
from functools import cache
from pathlib import Path

RECIPES = Path(__file__).with_name("recipes")
LOGIC = Path(__file__).with_name("logic")
# The folder under a project's recipes/ that holds its own build logic, and its changes to ours.
SHARED_FOLDER = "_shared"


@cache
def recipe_names() -> frozenset[str]:
    return frozenset(path.parent.name for path in RECIPES.glob("*/meta.yaml"))


@cache
def released_copies() -> dict[str, str]:
    """The sha256 of each file that the first release's `init` copied from here, by its path in recipes/."""
    return dict(json.loads(Path(__file__).with_name("released_copies.json").read_bytes()))
