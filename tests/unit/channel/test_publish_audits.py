from packages import make_package

from channelsmith.package.evidence import EvidenceStore
from channelsmith.util.files import sha256_of


def test_publish_audits_once_and_promote_refuses_what_failed(channelsmith, tmp_path):
    good = make_package(tmp_path, "nvidiacub")
    bad = make_package(
        tmp_path, "torch-compat", files={"bin/.torch-compat-post-link.sh": b"wget $MODEL_URL\n"}
    )
    channel = tmp_path / "ourchannel"
    arguments = ["publish", good, bad, "--to", channel, "--label", "staging"]
    assert f"{bad.name} fails its audit" in channelsmith(*arguments).stderr
    channelsmith(*arguments)
    proofs = [EvidenceStore(channel).get(sha256_of(package)).proofs for package in (good, bad)]
    assert [[proof.passed for proof in each] for each in proofs] == [[True], [False]]
    assert (
        "failed its audit" in channelsmith("promote", "torch-compat", "--channel", channel, expect=1).stderr
    )
