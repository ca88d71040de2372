"""The runner, and the recording of its results, on a package that needs no PyTorch."""

import hashlib
import json
import os
import platform
import shutil
import sys
from datetime import datetime

import pytest
from packages import make_package
from projects import CHECKOUT, small_project, write

from channelsmith.channel.publish import publish
from channelsmith.plan.inputs import claims_of
from channelsmith.plan.jobs import select_jobs
from channelsmith.project import load_project
from channelsmith.smoke.payload.session import is_failure, run_packages, summary
from channelsmith.smoke.record import read_result
from channelsmith.smoke.result import SMOKE_RESULT
from channelsmith.smoke.under_test import PAYLOAD, RUNNER_FILES, PackageUnderTest
from channelsmith.util.errors import InputError
from channelsmith.util.files import sha256_of

MODULE = "lib/python3.11/site-packages/ops.py"
CODE = "def double(x):\n    return 2 * x\n"
GOOD = "smoke.compare('double', [smoke.load('ops').double(2.0)], [4.0])"


def run(tmp_path, body=GOOD, devices="'cpu'", device="cpu", code=CODE, sha256="0" * 64, **claims):
    write(tmp_path / "prefix" / MODULE, code)
    write(
        tmp_path / "run/checks/ops/smoke.py",
        f"from smokekit import check\n@check({devices})\ndef op(smoke): {body}",
    )
    for name in RUNNER_FILES:
        shutil.copy(PAYLOAD / name, tmp_path / "run")
    package = {
        **{"name": "ops", "recipe": "ops", "file": "ops-1-0.conda", "sha256": sha256, "smoke_digest": ""},
        "arch": claims.pop("arch", platform.machine()),
        "claims": {"python": None, "pytorch": None, **claims},
        "files": {MODULE: hashlib.sha256(CODE.encode()).hexdigest()},
    }
    setting = {"prefix": str(tmp_path / "prefix"), "device": device, "runtime": "site", "launcher": []}
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    return run_packages(tmp_path / "run", [package], [sys.executable], env, **setting)


def test_a_right_op_passes(tmp_path):
    assert summary(run(tmp_path)) == [
        "passed  ops-1-0.conda on the CPU: 1 comparisons, largest error 0.0e+00"
    ]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"body": GOOD.replace("4.0", "4.1")}, "error 2.4e-02, over 1e-05"),
        ({"body": GOOD.replace("2.0", "float('nan')")}, "NaN"),
        ({"body": GOOD.replace("[4.0]", "[4.0, 4.0]")}, "shape"),
        ({"body": "smoke.load('ops')"}, "compared nothing"),
        ({"body": "smoke.compare('one', 1, 1)"}, "used no compiled file"),
        ({"body": "smoke.load('json')"}, "not a file of the package"),
        ({"code": CODE + "# edited\n"}, "differs from the package's own"),
        ({"body": "import os; os.abort()"}, "exit status -6"),
        ({"body": "raise SystemExit(0)"}, "exit status 0"),
        ({"devices": "'gpu'", "device": "gpu"}, "no working NVIDIA GPU"),
        ({"python": "3.6"}, "built for Python 3.6"),
        ({"arch": "s390x"}, "built for s390x"),
    ],
)
def test_anything_else_fails_and_says_why(tmp_path, options, reason):
    result = run(tmp_path, **options)
    assert is_failure(result["packages"][0])
    assert reason in "\n".join(summary(result))
    assert SMOKE_RESULT.validate_python(result) == result


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"pytorch": "2.10.0"}, "PyTorch 2.10.0, but this machine has 2.11.0+cu130"),
        ({"cuda": "12.9"}, "CUDA 12.9, but this machine has 13.0"),
        ({"cxx11_abi": False}, "ABI 0, but this machine has 1"),
    ],
)
def test_another_pytorch_is_refused_before_anything_is_loaded(tmp_path, claims, reason):
    write(
        tmp_path / "run/torch.py",
        "__version__ = '2.11.0+cu130'\nclass version: cuda = '13.0'\n"
        "class _C: _GLIBCXX_USE_CXX11_ABI = True\n",
    )
    (package,) = run(tmp_path, **{"pytorch": "2.11.0", "cuda": "13.0", "cxx11_abi": True, **claims})[
        "packages"
    ]
    assert len(package["refused"]) == 1 and reason in package["refused"][0]


def test_a_module_that_the_site_lacks_is_named_and_hides_no_wrong_result(tmp_path):
    (package,) = run(tmp_path, f"{GOOD}; import not_here")["packages"]
    assert package["refused"] == ["this machine lacks the module not_here, which the package needs"]
    assert is_failure(package) and "checks" not in package
    (package,) = run(tmp_path, f"{GOOD.replace('4.0', '5.0')}; import not_here")["packages"]
    assert [check["name"] for check in package["checks"] if not check["passed"]] == ["double", "op"]


def test_only_a_test_that_names_the_model_checks_has_them_in_its_digest():
    jobs = select_jobs(load_project(CHECKOUT), ["chamferdist", "fcos"], ["cpu"])
    helpers = {job.name: {path.stem for path in job.recipe.smoke_helpers} for job in jobs}
    assert helpers["chamferdist"] == {"detection_ops", "no_compiler", "point_ops"}
    assert helpers["fcos"] == helpers["chamferdist"] | {"detection_models"}


@pytest.fixture
def published(tmp_path):
    project = load_project(small_project(tmp_path / "project"))
    package = make_package(tmp_path, "ops", "1")
    publish([package], project.channel, "staging")
    return project, sha256_of(package)


def record(channelsmith, project, result, expect):
    file = write(project.root / "result.json", json.dumps(result))
    return channelsmith("-C", project.root, "smoke", "--record", file, expect=expect)


def test_a_result_becomes_evidence_and_a_later_failure_takes_it_away(channelsmith, tmp_path, published):
    project, sha256 = published
    record(channelsmith, project, run(tmp_path, sha256=sha256), 0)
    evidence = project.evidence.get(sha256)
    assert (evidence.level, evidence.proofs[0].runtime) == ("ran-cpu", "site")
    record(channelsmith, project, run(tmp_path, GOOD.replace("4.0", "5.0"), sha256=sha256), 1)
    assert project.evidence.level(sha256) == "built"


def test_what_proves_nothing_leaves_no_evidence(channelsmith, tmp_path, published):
    project, sha256 = published
    passed = run(tmp_path, sha256=sha256)
    doctored = json.loads(json.dumps(passed).replace('"max_error": 0.0', '"max_error": 1.0'))
    for result, status, message in [
        (run(tmp_path), 1, "no package of this project"),
        (run(tmp_path, devices="'gpu'", sha256=sha256), 1, "no check was run"),
        (passed | {"device": "gpu"}, 2, "names no GPU"),
        (passed | {"format": 2}, 2, "Upgrade channelsmith"),
        (passed | {"at": "2030-01-01T00:00:00"}, 2, "at: Value error, the time has no time zone"),
        (passed | {"packages": [{"file": "ops"}]}, 2, "packages.0.sha256: Field required"),
        (doctored, 2, "its error says otherwise"),
        ({"format": 1}, 2, "not a smoke result"),
    ]:
        assert message in record(channelsmith, project, result, status).stderr
    assert project.evidence.get(sha256) is None


def test_a_result_file_is_read_with_every_key_filled_in(tmp_path):
    written = run(tmp_path, "import os; os.abort()")
    result = read_result(write(tmp_path / "result.json", json.dumps(written)))
    assert result["at"] == datetime.fromisoformat(written["at"])
    [package] = result["packages"]
    assert (package["refused"], package["where"]) == ([], {})
    assert package["checks"] == [written["packages"][0]["checks"][0] | {"tolerance": 0.0}]


def test_a_failed_check_that_gives_no_reason_is_still_reported(channelsmith, tmp_path, published):
    project, sha256 = published
    result = run(tmp_path, sha256=sha256)
    result["packages"][0]["checks"] = [{"name": "double", "passed": False, "max_error": None}]
    assert "double: the result gives no reason" in record(channelsmith, project, result, 1).stdout


def test_a_package_that_channelsmith_did_not_build_is_refused_by_name(tmp_path):
    [job] = select_jobs(load_project(small_project(tmp_path / "project")), ["app"], ["old"])
    package = PackageUnderTest(job, make_package(tmp_path, "app", "1"), "0" * 64)
    with pytest.raises(InputError, match=r"app-1-\S+ cannot be smoke-tested"):
        _ = package.description


def test_a_description_has_all_of_the_packages_claims(tmp_path):
    [job] = select_jobs(load_project(small_project(tmp_path / "project")), ["app"], ["old"])
    claims = {"format": 1, **claims_of(job)}
    file = make_package(tmp_path, "app", "1", files={"info/channelsmith.json": json.dumps(claims).encode()})
    assert PackageUnderTest(job, file, "0" * 64).description["claims"] == claims
