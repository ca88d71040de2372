# shellcheck shell=sh
# Source this file to use the environment without Lmod or conda.
export PATH="/channelsmith-prefix/bin:$PATH"
export PYTHONNOUSERSITE=1
# shellcheck source=/dev/null
. /channelsmith-prefix/share/channelsmith/hooks.sh
