import codecs
import textwrap

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from channelsmith.airgap.mirror import keys
from channelsmith.util.errors import ChannelsmithError


@pytest.fixture
def pair(tmp_path):
    return keys.make_key_pair(tmp_path / "site")


def test_the_private_key_is_private_and_never_overwritten(pair, tmp_path):
    before = pair[0].read_bytes()
    assert pair[0].stat().st_mode & 0o777 == 0o600
    with pytest.raises(ChannelsmithError, match=r"site\.key exists"):
        keys.make_key_pair(tmp_path / "site")
    assert pair[0].read_bytes() == before


def test_a_public_key_that_came_by_mail_or_from_ssh_keygen(pair):
    private, public = pair
    key = keys.read_private_key(private)
    text = textwrap.indent(public.read_text(), "   ").replace("\n", " \r\n\r\n")
    public.write_bytes(codecs.BOM_UTF8 + text.encode())
    assert keys.read_public_key(public) == key.public_key()
    public.write_bytes(key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b" me@host\n")
    private.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
    assert keys.read_public_key(public) == keys.read_private_key(private).public_key() == key.public_key()


def test_a_passphrase(tmp_path, monkeypatch):
    monkeypatch.setenv(keys.PASSPHRASE_VARIABLE, "right")
    private, public = keys.make_key_pair(tmp_path / "site")
    assert keys.read_private_key(private).public_key() == keys.read_public_key(public)
    for given, message in (("wrong", "passphrase is wrong"), ("", "has a passphrase")):
        monkeypatch.setenv(keys.PASSPHRASE_VARIABLE, given)
        with pytest.raises(ChannelsmithError, match=message):
            keys.read_private_key(private)


def test_the_wrong_kind_of_key(pair):
    private, public = pair
    with pytest.raises(ChannelsmithError, match="is a private key"):
        keys.read_public_key(private)
    with pytest.raises(ChannelsmithError, match="holds no private key"):
        keys.read_private_key(public)
    other = ec.generate_private_key(ec.SECP256R1())
    private.write_bytes(other.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    with pytest.raises(ChannelsmithError, match="no Ed25519 key"):
        keys.read_private_key(private)
    public.write_text("")
    with pytest.raises(ChannelsmithError, match="holds no public key"):
        keys.read_public_key(public)
