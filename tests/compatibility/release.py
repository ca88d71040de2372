"""The fixtures that release b39f113 wrote, and what is asked of them. write_fixtures.py makes them."""

import json
import tarfile
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures" / "b39f113"
OLD_PROGRAM = Path(__file__).parent / "old_program.py"
CHANNEL = "project/channel/dist/ourchannel"
KEY = "--key keys/test-only.pub"
# Run in this order in the unpacked site, each with --json. The release's answers are in answers.json.
COMMANDS = (
    "-C project plan",
    "-C project build --stack stable --stack beta",
    "-C project lock",
    f"verify {CHANNEL}",
    f"log {CHANNEL}",
    f"token list --channel {CHANNEL}",
    "-C project run",
    "-C project smoke --record results/bundle.json",
    "-C project smoke --record results/self-test.json",
    f"-C project promote app=*=beta* base=*=beta* --channel {CHANNEL}",
    f"mirror verify media/first.tar {KEY}",
    f"mirror import media/first.tar {KEY} --to new-mirror",
    f"mirror import media/update.tar {KEY} --to new-mirror",
    f"mirror import media/update.tar {KEY} --to mirror",
    "verify mirror/ourchannel",
)


def recorded(name):
    return json.loads((FIXTURES / name).read_text())


def unpack(name, folder, fixtures=FIXTURES):
    with tarfile.open(fixtures / name) as archive:
        archive.extractall(folder, filter="tar")
    return folder


def conda_settings(site):
    """Variables under which every channel's name leads into the site's own folder."""
    upstream = (site / "upstream").as_uri()
    condarc = site.with_name(f"{site.name}.condarc")
    condarc.write_text(f"channel_alias: {upstream}\ncustom_channels: {{conda-forge: {upstream}}}\n")
    return {"CONDARC": str(condarc), "CONDA_CHANNEL_ALIAS": upstream}


def open_site(site, fixtures=FIXTURES):
    """Unpacks small_site.py's folders, with the stock project beside them as stock/."""
    unpack("site.tar.xz", site, fixtures)
    unpack("stock-project.tar.xz", site / "stock", fixtures)
    return site


def answer_of(output, site):
    return json.loads(output.replace(str(site), "SITE"))
