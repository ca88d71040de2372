# PyPI name, normalised -> conda-forge name. A name that is not here is the same in both.
conda:
  blosc: python-blosc
  build: python-build
  dask: dask-core
  docker: docker-py
  duckdb: python-duckdb
  flatbuffers: python-flatbuffers
  graphviz: python-graphviz
  huggingface-hub: huggingface_hub
  igraph: python-igraph
  importlib-resources: importlib_resources
  jupyter-client: jupyter_client
  jupyter-core: jupyter_core
  kaleido: python-kaleido
  lmdb: python-lmdb
  matplotlib: matplotlib-base
  ml-dtypes: ml_dtypes
  msgpack: msgpack-python
  mypy-extensions: mypy_extensions
  oldest-supported-numpy: numpy
  opencv-contrib-python: py-opencv
  opencv-contrib-python-headless: py-opencv
  opencv-python: py-opencv
  opencv-python-headless: py-opencv
  opt-einsum: opt_einsum
  pillow-simd: pillow
  prometheus-client: prometheus_client
  psycopg2-binary: psycopg2
  pyqt5: pyqt
  ray: ray-core
  redis: redis-py
  ruamel-yaml: ruamel.yaml
  setuptools-scm: setuptools_scm
  sklearn: scikit-learn
  tables: pytables
  torch-cluster: pytorch_cluster
  torch-geometric: pytorch_geometric
  torch-scatter: pytorch_scatter
  torch-sparse: pytorch_sparse
  torch-spline-conv: pytorch_spline_conv
  typing-extensions: typing_extensions
  typing-inspect: typing_inspect
  tzdata: python-tzdata
  wget: python-wget
  xxhash: python-xxhash

# conda-forge numbers these differently, so their version bounds do not carry over.
other_versions:
  - oldest-supported-numpy
  - opencv-contrib-python
  - opencv-contrib-python-headless
  - opencv-python
  - opencv-python-headless
  - pillow-simd
  - sklearn

# Where several projects share a conda name, the one whose wheels can stand in for it.
wheels:
  py-opencv: opencv-python-headless
