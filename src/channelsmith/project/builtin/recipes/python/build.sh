set -euo pipefail

channelsmith-repack-debian python3.11 \
    usr/bin/python3.11=bin/python3.11 \
    usr/lib/python3.11=lib/python3.11 \
    usr/include/python3.11=include/python3.11 \
    "usr/include/$DEBIAN_TRIPLET/python3.11/pyconfig.h=include/python3.11/pyconfig.h"

cd "$PREFIX"
ln -s python3.11 bin/python3
ln -s python3.11 bin/python
rm -rf include/python3.11/numpy
cd lib/python3.11
rm -rf EXTERNALLY-MANAGED dist-packages test config-*/libpython* config-*/python.o

# Debian keeps packages in dist-packages and under /usr; conda, in the prefix's site-packages.
sed -i "s/prefix_scheme = 'posix_local'/prefix_scheme = 'posix_prefix'/" sysconfig.py
sed -i --follow-symlinks "s#/usr/lib/$DEBIAN_TRIPLET#/usr/lib#g; s#/usr/\(include\|lib\)#$PREFIX/\1#g" _sysconfigdata_*.py
cat >sitecustomize.py <<'PYTHON'
import os
import site

site.addsitedir(os.path.join(os.path.dirname(__file__), "site-packages"))
PYTHON
