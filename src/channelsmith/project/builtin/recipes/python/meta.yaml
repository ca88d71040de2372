# The cross-built stack runs on Debian's libraries throughout, so it needs no conda-forge build for its platform.
package:
  name: python
  version: "3.11.2"

build:
  number: 0
  skip: true  # [toolchain != "debian" or target_platform == build_platform]
  binary_relocation: false
  detect_binary_files_with_prefix: false

requirements:
  build:
    - python
    - patchelf
  run:
    - {{ channel_name | default("ourchannel") }}-stack * {{ stack }}
    - __glibc >={{ c_stdlib_version }}  # [toolchain == "debian"]

test:
  commands:
    - python -c "import sqlite3, ssl, zlib"

about:
  home: https://www.python.org
  # The libraries that come with it have licences of their own, all among the licence files.
  license: Python-2.0 AND LicenseRef-Debian-libraries
  license_file: debian-licenses/
  summary: Debian 12's Python, for the cross-built stack

extra:
  recipe-maintainers:
    - channelsmith
