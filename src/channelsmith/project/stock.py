"""The stock project, and new projects made from it."""

import shutil
from pathlib import Path

from channelsmith.project import CONFIG_FILE, variants
from channelsmith.util.errors import ChannelsmithError, InputError

STOCK_PARTS = (Path("recipes"), Path(variants.FILE_NAME), Path("channel/locks"), CONFIG_FILE)
_IGNORED = "/channel/dist/"


def stock_folder() -> Path:
    """The example project that `init` copies: inside the installed package, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "stock" if (package / "stock").is_dir() else package.parents[1]


def create_project(folder: Path) -> None:
    """Writes a new project into `folder`, with the example recipes and stacks."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    if taken := [str(part) for part in STOCK_PARTS if (folder / part).exists()]:
        raise ChannelsmithError(
            f"{folder} already holds {', '.join(taken)}", "Nothing was changed. Name another folder."
        )
    for part in STOCK_PARTS:
        source, target = stock_folder() / part, folder / part
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source, target)
    ignore_file = folder / ".gitignore"
    with ignore_file.open("a") as stream:
        stream.write(f"\n{_IGNORED}\n" if stream.tell() else f"{_IGNORED}\n")
