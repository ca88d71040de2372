# The NumPy that Debian's PyTorch was built against.
package:
  name: numpy
  version: "1.24.2"

build:
  number: 0
  skip: true  # [toolchain != "debian" or target_platform == build_platform]
  binary_relocation: false
  detect_binary_files_with_prefix: false

requirements:
  build:
    - python
    - patchelf
  host:
    - python
  run:
    - {{ channel_name | default("ourchannel") }}-stack * {{ stack }}
    - __glibc >={{ c_stdlib_version }}  # [toolchain == "debian"]
    - python

test:
  commands:
    - python -c "import numpy"

about:
  home: https://numpy.org
  # The libraries that come with it have licences of their own, all among the licence files.
  license: BSD-3-Clause AND LicenseRef-Debian-libraries
  license_file: debian-licenses/
  summary: Debian 12's NumPy, for the cross-built stack

extra:
  recipe-maintainers:
    - channelsmith
