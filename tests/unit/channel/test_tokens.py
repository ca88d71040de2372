import re
import time
from datetime import timedelta

import pytest

from channelsmith.channel.history import history
from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import TokenChecker, add_token, list_tokens, revoke_token
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.redact import redact
from channelsmith.util.units import parse_duration, parse_size


def test_a_token_fits_condas_syntax_and_is_stored_nowhere(channel):
    token = add_token(channel, "ci", "write")
    assert re.fullmatch(r"[A-Za-z0-9-]{32,}", token)
    assert not any(token[4:].encode() in path.read_bytes() for path in channel.rglob("*") if path.is_file())
    assert (channel / ".channelsmith/tokens.json").stat().st_mode & 0o777 == 0o600
    assert redact(f"export SECRET={token}") == "export SECRET=<token>"


def test_the_stored_hash_is_no_token(channel):
    add_token(channel, "ci", "read")
    assert TokenChecker(channel).active(list_tokens(channel)[0].sha256) is None


def test_permissions_that_the_admin_chose_survive(channel):
    add_token(channel, "one", "read")
    (path := channel / ".channelsmith/tokens.json").chmod(0o640)
    add_token(channel, "two", "read")
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_name_is_free_again_once_revoked_and_the_old_token_stays_dead(channel):
    publish([], channel)
    checker, old = TokenChecker(channel), add_token(channel, "ci", "read")
    with pytest.raises(ChannelsmithError, match="exists"):
        add_token(channel, "ci", "read")
    assert checker.active(old)
    revoke_token(channel, "ci")
    time.sleep(0.002)
    new = add_token(channel, "ci", "write")
    assert (checker.active(old), checker.active(new).scope) == (None, "write")
    assert [event.action for event in history(channel)] == ["token-add", "token-revoke", "token-add"]


def test_expiry(channel):
    brief = add_token(channel, "brief", "read", expires_in=timedelta(milliseconds=1))
    lasting = add_token(channel, "lasting", "read", expires_in=timedelta(days=1))
    time.sleep(0.002)
    assert [bool(TokenChecker(channel).active(token)) for token in (brief, lasting)] == [False, True]


@pytest.mark.parametrize(
    ("name", "scope", "days"),
    [("a\nb", "read", 1), ("", "read", 1), ("a", "admin", 1), ("a", "read", 0), ("a", "read", 10**8)],
)
def test_bad_requests_make_nothing(channel, name, scope, days):
    with pytest.raises(InputError):
        add_token(channel, name, scope, expires_in=timedelta(days=days))
    assert not channel.exists()


def test_revoking_a_mistyped_name_is_an_error(channel):
    add_token(channel, "cluster", "read")
    with pytest.raises(ChannelsmithError, match="no token named 'clustre'"):
        revoke_token(channel, "clustre")


def test_units():
    assert [parse_size(text) for text in ("512", "1.5k", "4GiB", "2 MB")] == [512, 1536, 4 << 30, 2 << 20]
    assert parse_duration("2w") == parse_duration("336h") == timedelta(days=14)
    for parse in (parse_size, parse_duration):
        for text in ("", "-1", "0", "1x", "9" * 50):
            with pytest.raises(InputError):
                parse(text)


def test_the_tokens_that_an_earlier_release_made_for_smoke_tests_do_not_show(channel):
    publish([], channel)
    running = add_token(channel, "smoke-0a1b2c3d", "read", expires_in=timedelta(days=1))
    add_token(channel, "smoke-12345678", "write")
    assert [token.name for token in list_tokens(channel)] == ["smoke-12345678"]
    assert [event.subjects for event in history(channel)] == [["smoke-12345678"]]
    assert TokenChecker(channel).active(running)
    revoke_token(channel, "smoke-0a1b2c3d")
    assert not TokenChecker(channel).active(running)
