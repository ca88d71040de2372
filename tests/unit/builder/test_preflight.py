import pytest
from projects import edit, stock_project, write

from channelsmith.builder.preflight import check_pins, check_sources
from channelsmith.plan.jobs import select_jobs
from channelsmith.project import load_project
from channelsmith.util.errors import ChannelsmithError


def job_of(folder, name="chamferdist"):
    return select_jobs(load_project(folder), [name], ["cuda130"])[0]


def test_pins_that_cannot_work_stop_the_build_before_it_starts(channelsmith, tmp_path):
    check_pins(job_of(stock_project(tmp_path)))
    edit(tmp_path / "conda_build_config.yaml", '"8.0 9.0+PTX"', '"7.0"')
    stderr = channelsmith("-C", tmp_path, "build", "chamferdist", "--stack", "cuda130", expect=1).stderr
    assert "cannot be built" in stderr and "7.0" in stderr and "Building" not in stderr


def test_only_what_nothing_fixes_in_a_source_stops_it(tmp_path):
    folder = stock_project(tmp_path / "project")
    write(
        tmp_path / "source/setup.py",
        'setup(ext_modules=[CppExtension("a", ["a.cpp"], extra_compile_args=["-std=c++14"])])',
    )
    sources = [{"path": write(tmp_path / "source/a.cpp", "#include <torch/extension.h>\n").parent}]
    check_sources(job_of(folder), sources)

    write(tmp_path / "source/a.cpp", "#include <THC/THC.h>\n")
    check_sources(job_of(folder, "fcos"), sources)
    with pytest.raises(ChannelsmithError, match="source-thc-header"):
        check_sources(job_of(folder), sources)
    write(folder / "recipes/chamferdist/channelsmith.yaml", "ignore_findings: [source-thc-header]")
    check_sources(job_of(folder), sources)
