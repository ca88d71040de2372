#!/usr/bin/env bash
# Runs the packages' smoke tests on this machine. SELF_TEST_EMULATOR names a program that runs Python for it.
prefix=/channelsmith-prefix
if [ ! -e "$prefix/bin/python" ]; then
    echo "error: the environment has no Python to run smoke tests with" >&2
    exit 1
fi
# shellcheck source=/dev/null
. "$prefix/activate.sh"
exec ${SELF_TEST_EMULATOR:+"$SELF_TEST_EMULATOR"} "$prefix/bin/python" -I \
    "$prefix/share/channelsmith/self-test/main.py" "$@"
