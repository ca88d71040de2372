"""Which result counts after two copies of a package's evidence meet."""

from channelsmith.package.evidence import Evidence, Proof


def ran(passed, base, at):
    return Proof(level="ran-cpu", runtime="installed", passed=passed, installed_with={"base": base}, at=at)


def holding(*proofs):
    return Evidence(sha256="0" * 64, file="hello-1.0-0.conda", proofs=list(proofs))


def latest_with(base, evidence):
    return [proof for proof in evidence.proofs if proof.installed_with == {"base": base}][-1]


def test_a_pass_does_not_undo_an_unseen_failure_that_a_pass_with_another_dependency_followed():
    channel = holding(ran(False, "new", "2"), ran(True, "old", "3"))
    assert not latest_with("new", channel.merged(holding(ran(True, "new", "1")))).passed


def test_a_pass_undoes_a_failure_that_its_clone_knew_of():
    known = [ran(False, "new", "1"), ran(True, "old", "2")]
    assert latest_with("new", holding(*known).merged(holding(*known, ran(True, "new", "3")))).passed


def test_a_pass_with_a_third_dependency_brings_no_old_failure_back():
    channel = holding(ran(False, "new", "1"), ran(True, "old", "2"))
    assert channel.merged(holding(ran(True, "third", "3"))).failed_levels == []
