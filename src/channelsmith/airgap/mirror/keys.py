"""Makes and reads the Ed25519 keys that sign archives: PEM files, or those that ssh-keygen writes."""

import hashlib
import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import read_text, write_text

PASSPHRASE_VARIABLE = "CHANNELSMITH_KEY_PASSPHRASE"
MAX_KEY_BYTES = 2**20
_HOW_TO_MAKE_ONE = "'channelsmith mirror keygen NAME' writes NAME.key, which signs, and NAME.pub."


def fingerprint(key: Ed25519PublicKey) -> str:
    """What `openssl pkey -pubin -outform DER | sha256sum` prints."""
    return hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).hexdigest()


def _passphrase() -> bytes | None:
    return os.fsencode(os.environ.get(PASSPHRASE_VARIABLE, "")) or None


def make_key_pair(stem: Path) -> tuple[Path, Path]:
    """Writes STEM.key and STEM.pub, and returns their paths."""
    private, public = Path(f"{stem}.key"), Path(f"{stem}.pub")
    for path in (private, public):
        if path.exists():
            raise ChannelsmithError(f"{path} exists", "A key is never overwritten. Choose another name.")
    key, passphrase = Ed25519PrivateKey.generate(), _passphrase()
    protection = (
        serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    )
    private.parent.mkdir(parents=True, exist_ok=True)
    private.touch(mode=0o600, exist_ok=False)
    private.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, protection))
    write_text(
        public, key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    )
    return private, public


def _key_text(path: Path) -> bytes:
    """A key file's text, without the indents and empty lines that a mail or a ticket adds."""
    return "".join(
        f"{line.strip()}\n" for line in read_text(path, MAX_KEY_BYTES).splitlines() if line.strip()
    ).encode()


def read_private_key(path: Path) -> Ed25519PrivateKey:
    text = _key_text(path)
    if b"PRIVATE KEY-----" not in text:
        raise InputError(f"{path} holds no private key", _HOW_TO_MAKE_ONE)
    is_locked = b"ENCRYPTED" in text
    if is_locked and not _passphrase():
        raise InputError(f"{path} has a passphrase", f"Put it in {PASSPHRASE_VARIABLE}.")
    key: object
    try:
        if b"OPENSSH" in text:
            key = serialization.load_ssh_private_key(text, None)
        else:
            key = serialization.load_pem_private_key(text, _passphrase() if is_locked else None)
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        cause = "the passphrase is wrong" if is_locked else "it is damaged, or an SSH key with a passphrase"
        raise InputError(f"cannot read the key in {path}: {cause}") from error
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(f"{path} is no Ed25519 key", _HOW_TO_MAKE_ONE)
    return key


def read_public_key(path: Path) -> Ed25519PublicKey:
    text = _key_text(path)
    if b"PRIVATE KEY-----" in text:
        raise InputError(f"{path} is a private key", "Leave that where you export, and give the .pub file.")
    key: object
    try:
        is_pem = b"-----BEGIN" in text
        key = serialization.load_pem_public_key(text) if is_pem else serialization.load_ssh_public_key(text)
    except (ValueError, UnsupportedAlgorithm) as error:
        raise InputError(f"{path} holds no public key", _HOW_TO_MAKE_ONE) from error
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(f"{path} is no Ed25519 key", _HOW_TO_MAKE_ONE)
    return key
