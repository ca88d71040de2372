set -euo pipefail

from=usr/lib/python3/dist-packages
to=lib/python3.11/site-packages
"$BUILD_PREFIX/bin/python" "$RECIPE_DIR/../_shared/debian/repack.py" python3-numpy \
    "$from/numpy=$to/numpy" \
    "$from/numpy-$PKG_VERSION.egg-info=$to/numpy-$PKG_VERSION.egg-info"
