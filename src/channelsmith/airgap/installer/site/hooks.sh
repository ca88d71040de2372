# shellcheck shell=sh
# Runs the packages' activation scripts, as conda would.
export CONDA_PREFIX=/channelsmith-prefix
if [ -d "$CONDA_PREFIX/etc/conda/activate.d" ]; then
    for channelsmith_hook in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
        # shellcheck source=/dev/null
        [ ! -f "$channelsmith_hook" ] || . "$channelsmith_hook"
    done
    unset channelsmith_hook
fi
