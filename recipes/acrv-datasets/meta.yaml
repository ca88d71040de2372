# fcos 0.9.8 imports this, and conda-forge does not have it.
package:
  name: acrv-datasets
  version: "0.9.3"

source:
  url: pypi://acrv-datasets/acrv_datasets-0.9.3-py3-none-any.whl
  sha256: 4f0e438fa406f8c154cb092a4f40f802227418674592503d52b2d5d5dd1eb760

build:
  number: 0
  script: channelsmith-install-wheels

requirements:
  host:
    - python
    - pip
  run:
    - python
    - colorama
    - pyyaml
    - requests
    - setuptools <82
    - tqdm

test:
  imports:
    - acrv_datasets

about:
  home: https://github.com/best-of-acrv/acrv-datasets
  license: BSD-3-Clause
  license_file: wheel-licenses/
  summary: Downloads the data sets that fcos trains on

extra:
  recipe-maintainers:
    - channelsmith
