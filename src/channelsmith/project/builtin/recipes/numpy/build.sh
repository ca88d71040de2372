set -euo pipefail

from=usr/lib/python3/dist-packages
to=lib/python3.11/site-packages
channelsmith-repack-debian python3-numpy \
    "$from/numpy=$to/numpy" \
    "$from/numpy-$PKG_VERSION.egg-info=$to/numpy-$PKG_VERSION.egg-info"
