"""The run command."""

from pathlib import Path
from typing import Any

import click

from channelsmith.cli.build import say_not_built
from channelsmith.cli.command import command, json_option, verbose_option
from channelsmith.cli.options import building_options
from channelsmith.cli.output import print_json, say
from channelsmith.package.evidence import Level
from channelsmith.pipeline.results import BuildResult, JobIdentity
from channelsmith.pipeline.run import RunResult, run_project
from channelsmith.smoke.payload.session import summary
from channelsmith.smoke.result import SmokeResult
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.json_object import about


class WaitingJob(JobIdentity):
    """A job whose package stays in staging."""

    built: bool = about("Always false. See the job's entry in `jobs`.")
    package: None = about("Always null. See the job's entry in `jobs`.")
    needs: Level = about("The evidence that it, or one of its dependencies, still lacks.")


class RunOutput(BuildResult):
    """What a run built, and what it could not promote yet."""

    waiting: list[WaitingJob] = about("The jobs that were not promoted.")
    acceptance: SmokeResult | None = about(
        "The smoke test that followed the user's own install command. Null if there was nothing to test."
    )


@command()
@building_options
@verbose_option
@json_option(RunOutput)
@click.pass_obj
def run(folder: Path, /, as_json: bool, **options: Any) -> None:
    """Take the project from recipes to a tested channel.

    It builds what is out of date, audits each package, publishes it to the staging label, installs it with
    conda, runs its smoke test, and promotes the packages that have the evidence their stack asks for. Last,
    it installs the 'acceptance' packages of channel.yaml as a user would, and tests those. The channel is
    written to channel/dist/NAME. Builds, audits and smoke tests that are up to date are not repeated.

    On a machine without a GPU, a stack that asks for GPU evidence is tested on the CPU and stays in
    staging. Test it on a GPU with 'smoke --bundle', record the result, and run again.
    """
    result = run_project(folder, **options)
    if result.failures:
        errors = [failure.error for failure in result.failures]
        raise ChannelsmithError("\n".join(each.message for each in errors), errors[0].advice)
    if as_json:
        waiting = [
            WaitingJob.of(job, built=False, package=None, needs=level)
            for job, level in result.waiting.items()
        ]
        print_json(RunOutput.from_attributes(result.build, waiting=waiting, acceptance=result.acceptance))
    else:
        _say_result(result)


def _say_result(result: RunResult) -> None:
    built = sum(job.built for job in result.build.jobs)
    say(f"\n{built} built, {len(result.build.jobs) - built} up to date. The channel is {result.channel}")
    for job, level in result.waiting.items():
        say(f"  {job} stays in staging until it has the evidence {level}")
    if "ran-gpu" in result.waiting.values():
        say("Take them to a GPU with 'smoke --stack S --bundle FILE', --record the result, and run again.")
    say_not_built(result.build)
    if result.other_stacks:
        say("\nNot built, as these stacks are not default stacks:")
    for name, recipes in result.other_stacks.items():
        say(f"  {', '.join(recipes)}: channelsmith run --stack {name}")
    say(f"\nTo serve it: channelsmith serve {result.channel} --port 8080")
    for line in summary(result.acceptance) if result.acceptance else ():
        say(line)
