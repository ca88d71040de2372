"""smoke."""

from pathlib import Path

import click

from channelsmith.cli.options import platform_option, stack_option
from channelsmith.cli.output import json_option, print_json, say
from channelsmith.pipeline.stages import Pipeline
from channelsmith.plan.inputs import Planner, open_planner
from channelsmith.plan.selection import jobs_to_build
from channelsmith.smoke.bundle import write_bundle
from channelsmith.smoke.client import served
from channelsmith.smoke.payload.machine import gpu_name
from channelsmith.smoke.payload.session import is_failure, summary
from channelsmith.smoke.record import read_result, record_result
from channelsmith.smoke.result import Device, SmokeResult
from channelsmith.smoke.under_test import PackageUnderTest
from channelsmith.util.errors import ChannelsmithError, InputError


@click.command()
@click.argument("recipes", metavar="[RECIPE]...", nargs=-1)
@stack_option
@platform_option
@click.option("--device", type=click.Choice(["cpu", "gpu"]), help="Default: the GPU on a CUDA stack, if any.")
@click.option("--bundle", type=Path, metavar="FILE", help="Pack the test for a machine without conda.")
@click.option("--record", type=Path, metavar="FILE", help="Take a bundle's result in as evidence.")
@json_option
@click.pass_obj
def smoke(
    folder: Path,
    recipes: tuple[str, ...],
    stacks: tuple[str, ...],
    platform: str | None,
    device: Device | None,
    bundle: Path | None,
    record: Path | None,
    as_json: bool,
) -> None:
    """Install the built packages with conda, and compare their ops with references."""
    if bundle and record:
        raise InputError("give --bundle or --record, not both")
    planner = open_planner(folder)
    if record:
        result = read_result(record)
        record_result(planner.project, result)
        _report([result], as_json)
        return
    pipeline = Pipeline(planner, jobs_to_build(planner.project, recipes, stacks, platform))
    if device == "gpu" and not bundle and not gpu_name():
        raise ChannelsmithError(
            "--device gpu was given, but this machine has no working NVIDIA GPU",
            "Take the test to one with --bundle FILE.",
        )
    if not pipeline.subjects:
        command = " ".join(["channelsmith build", *recipes, *(f"--stack {stack}" for stack in stacks)])
        raise ChannelsmithError(
            "there is no built package with a smoke.py to test", f"Build first: {command}"
        )
    if bundle:
        _bundle(planner, pipeline.subjects, device, bundle, as_json)
        return
    pipeline.stage()
    with served(planner.project) as channel:
        _report(list(pipeline.smoke(channel, device, again=True)), as_json)


def _bundle(
    planner: Planner, subjects: list[PackageUnderTest], device: Device | None, file: Path, as_json: bool
) -> None:
    targets = sorted(
        {f"--stack {subject.job.stack} --platform {subject.job.platform.subdir}" for subject in subjects}
    )
    if len(targets) > 1:
        raise InputError("a bundle is for one stack and platform", f"Choose one: {'; '.join(targets)}")
    is_cuda = subjects[0].job.recipe.pins.get("accelerator") == "cuda"
    write_bundle(subjects, device or ("gpu" if is_cuda else "cpu"), planner.locks, file)
    if as_json:
        packages = [{"file": subject.package.name, "sha256": subject.sha256} for subject in subjects]
        print_json({"bundle": file, "packages": packages})
    else:
        say(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB). At the site, run: python3 {file.name}")


def _report(results: list[SmokeResult], as_json: bool) -> None:
    outcomes = [outcome for result in results for outcome in result["packages"]]
    if not any(outcome.get("checks") or outcome.get("refused") for outcome in outcomes):
        raise ChannelsmithError("no check was run, so nothing is proven")
    if as_json:
        print_json({"results": results})
    else:
        say("\n".join(line for result in results for line in summary(result)))
    if any(map(is_failure, outcomes)):
        raise click.exceptions.Exit(1)
