"""The stages that follow a build: audit, staging, smoke tests, promotion and the acceptance test."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from channelsmith.channel.index import published_records
from channelsmith.channel.promote import promote
from channelsmith.channel.publish import publish
from channelsmith.conda.platforms import host_platform
from channelsmith.package.audit import Claims, audit_package
from channelsmith.package.audit.proof import proof_of
from channelsmith.package.evidence import Level, meets
from channelsmith.plan.inputs import Planner, claims_of
from channelsmith.plan.jobs import Job, with_prerequisites
from channelsmith.plan.ledger import Build
from channelsmith.project.policy import Policy
from channelsmith.smoke.acceptance import accept, user_command
from channelsmith.smoke.client import ServedChannel
from channelsmith.smoke.installed import STAGING
from channelsmith.smoke.payload.session import is_failure, summary
from channelsmith.smoke.record import level_of, record_result
from channelsmith.smoke.result import Device, SmokeResult
from channelsmith.smoke.tester import LocalTester, Tester
from channelsmith.smoke.under_test import PackageUnderTest, packages_under_test
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.findings import stop_on_errors
from channelsmith.util.process import children_stopped
from channelsmith.util.progress import about, log, step

MAX_PARALLEL_TESTS = 64


@dataclass
class PromotionResult:
    """Which jobs' packages were promoted, and which were not."""

    promoted: list[Job] = field(default_factory=list)
    # Jobs that stay in staging, with the evidence that they or something they need still lack.
    waiting: dict[Job, Level] = field(default_factory=dict)


def require_passes(results: Iterable[SmokeResult]) -> None:
    """Log each result as it arrives, then raise ChannelsmithError if any package failed."""
    outcomes = []
    for result in results:
        log.info("%s", "\n".join(summary(result)))
        outcomes += result["packages"]
    if failed := [outcome["file"] for outcome in outcomes if is_failure(outcome)]:
        raise ChannelsmithError(f"the smoke test did not pass for {', '.join(failed)}")


class Pipeline:
    """Releases the latest package of each of `jobs`, and of every job that they need, one stage at a time."""

    def __init__(self, planner: Planner, jobs: Sequence[Job]) -> None:
        self._planner = planner
        self._project = planner.project
        self._builds: dict[Job, Build] = {
            job: build for job in with_prerequisites(jobs) if (build := planner.ledger.latest(job))
        }
        # The packages that have a smoke test.
        self.subjects = packages_under_test([job for job in jobs if not job.converted_from], planner.ledger)

    def stage(self) -> None:
        """Audit the packages that have no passed audit, then publish all packages to staging."""
        for job, build in self._builds.items():
            if not self._passed(build.sha256, "audited"):
                with step(f"Auditing {build.subdir}/{build.file}"):
                    self._audit(job, build)
        packages = dict.fromkeys(self._planner.ledger.package(build) for build in self._builds.values())
        with step(f"Publishing {len(packages)} packages to {STAGING}"):
            publish(list(packages), self._project.channel, STAGING)

    def _passed(self, sha256: str, level: Level, runtime: str | None = None, **details: str) -> bool:
        """Whether the latest attempt of this kind passed, with these details."""
        evidence = self._project.evidence.get(sha256)
        proofs = [
            p for p in (evidence.proofs if evidence else ()) if (p.level, p.runtime) == (level, runtime)
        ]
        return bool(proofs) and proofs[-1].passed and details.items() <= proofs[-1].details.items()

    def _audit(self, job: Job, build: Build) -> None:
        claimed, ledger = claims_of(job), self._planner.ledger
        ours = [
            ledger.package(self._builds[other])
            for other in job.installed_with("run")
            if other in self._builds
        ]
        claims = Claims(tuple(claimed["gpu_architectures"]), claimed["cuda"], claimed["cxx11_abi"], ours)
        report = audit_package(ledger.package(build), claims)
        self._project.evidence.add(build.sha256, build.file, proof_of(report))
        stop_on_errors(report.findings, f"{build.file} fails its audit, and was not published")

    def smoke(self, channel: ServedChannel, device: Device | None, *, again: bool) -> Iterator[SmokeResult]:
        """Test each stack in its own environment. Unless `again`, skip packages that passed this test."""
        tester = LocalTester(self._project, channel, device)
        for group in self._groups():
            if result := self._test(group, tester, again):
                record_result(self._project, result)
                yield result

    def smoke_side_by_side(self, tester: Tester) -> Iterator[SmokeResult]:
        """Test all stacks at once, on a cluster. If one fails, the others' evidence is still recorded."""

        def test(group: list[PackageUnderTest]) -> SmokeResult | None:
            with about(group[0].job.stack):
                return self._test(group, tester, again=False)

        errors = []
        with ThreadPoolExecutor(MAX_PARALLEL_TESTS) as threads:
            try:
                for future in as_completed([threads.submit(test, group) for group in self._groups()]):
                    if isinstance(error := future.exception(), ChannelsmithError):
                        errors.append(error)
                    elif result := future.result():
                        record_result(self._project, result)
                        yield result
            except BaseException:
                with children_stopped():
                    threads.shutdown(cancel_futures=True)
                raise
        for error in errors[1:]:
            log.warning("%s\n%s", error.message, error.advice)
        if errors:
            raise errors[0]

    def _groups(self) -> list[list[PackageUnderTest]]:
        groups: dict[tuple[str, str], list[PackageUnderTest]] = {}
        for package in self.subjects:
            groups.setdefault((package.job.stack, package.job.platform.subdir), []).append(package)
        return list(groups.values())

    def _test(self, group: list[PackageUnderTest], tester: Tester, again: bool) -> SmokeResult | None:
        target, first = tester.venue(group), group[0].job
        level = level_of(target.device, target.is_emulated)
        due = [package for package in group if again or self._is_due(package, level)]
        if not due:
            return None
        names = ", ".join(package.job.name for package in due)
        with step(f"Installing and testing {names} [{first.stack}, {first.platform.subdir}]"):
            return tester.test(due, target)

    def _is_due(self, package: PackageUnderTest, level: Level) -> bool:
        if level != "ran-gpu" and package.job.recipe.options.smoke_needs_nvcc:
            return False
        # A bundle's result does not count here, as it did not test the dependencies that conda installs.
        return not self._passed(package.sha256, level, "installed", smoke_digest=package.smoke_digest)

    def promote(self) -> PromotionResult:
        """Promote each staged package that has its evidence, if its dependencies have theirs."""
        policy, result = Policy(self._project), PromotionResult()
        staged = {record.sha256 for record in published_records(self._project.channel, STAGING)}
        for job, build in self._builds.items():
            if build.sha256 not in staged:
                log.warning("%s is yanked, and stays so", build.file)
                continue
            required = policy.required_evidence(job.recipe.name, job.stack_tag)
            lacking = [
                result.waiting[other] for other in job.installed_with("run") if other in result.waiting
            ]
            if not meets(self._project.evidence.level(build.sha256), required):
                lacking.append(required)
            if lacking:
                result.waiting[job] = lacking[-1]
            else:
                result.promoted.append(job)
        if paths := {f"{self._builds[job].subdir}/{self._builds[job].file}" for job in result.promoted}:
            with step(f"Promoting {len(paths)} packages"):
                promote(self._project.channel, sorted(paths), policy)
        return result

    def accept(self, channel: ServedChannel) -> SmokeResult | None:
        """Install the acceptance packages as a user would, and test them.

        Returns None unless all of them are promoted and belong to these jobs.
        """
        names = set(self._project.config.acceptance)
        subdirs = (host_platform().subdir, "noarch")
        records = [record for record in published_records(self._project.channel) if record.subdir in subdirs]
        ours = {
            record.name for record in records if record.sha256 in {b.sha256 for b in self._builds.values()}
        }
        if not names or not names <= ours:
            return None
        with step(f"Running '{' '.join(user_command(self._project))}' in an empty environment"):
            result = accept(self._project, channel)
        if result:
            record_result(self._project, result)
        return result
