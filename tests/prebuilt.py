"""A project whose packages are up to date without an engine having run."""

import json

import crafted
from packages import make_package
from projects import edit, small_project, write

from channelsmith.builder.engine_recipe import final_meta
from channelsmith.plan.inputs import key_of, open_planner
from channelsmith.plan.jobs import select_jobs, with_prerequisites
from channelsmith.plan.ledger import Build
from channelsmith.util.files import sha256_of

CLAIMS = {"format": 1, "python": None, "pytorch": None, "cuda": None, "cxx11_abi": None}
SMOKE = """
from smokekit import check

@check("cpu")
def answer(smoke):
    smoke.compare("answer", int(smoke.file("app.txt").read_text()), 42)
"""


def prebuilt_project(folder):
    """By default `base` can be promoted, `app` needs a CPU test, and no registry serves `far`."""
    small_project(folder)
    # With no requirement, a job needs no lock.
    edit(folder / "recipes/app/meta.yaml", "[base]", "[]")
    write(
        folder / "recipes/far/meta.yaml",
        "package: {name: far, version: 3}\nsource: {git_url: 'https://git.invalid/far', git_rev: v3}\n",
    )
    write(
        folder / "channel/channel.yaml",
        """
        name: ourchannel
        stacks:
          old: {platforms: linux-64, recipes: [base, app, far], evidence: ran-cpu, default: true}
          new: {platforms: linux-64, recipes: app, evidence: audited}
        support: base
        environments:
          lab: {stack: old, packages: base}
        """,
    )
    planner = open_planner(folder)
    for job in with_prerequisites(select_jobs(planner.project, ["base", "app"], ["old"])):
        files = {f"{job.name}.txt": b"42"}
        string = final_meta(planner.project, job, key_of(planner.inputs(job)), 0)["build"]["string"]
        package = make_package(
            planner.ledger.folder / job.subdir, job.name, job.recipe.version, string, files=files
        )
        claims = json.dumps(CLAIMS).encode()
        crafted.edit(package, crafted.member("info/channelsmith.json", data=claims))
        build = Build(
            subdir=job.subdir,
            file=package.name,
            sha256=sha256_of(package),
            serial=0,
            inputs=planner.inputs(job),
        )
        planner.ledger.note(job, build)
    return folder
