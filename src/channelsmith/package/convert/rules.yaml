# The converter's tables. Names are shell-style patterns.

# Systems whose packages are laid out as on Linux.
source_systems: [linux, osx]

# Dependencies that exist only on some platforms. A name that holds the old platform's is refused as well.
dependencies:
  - names: [mkl, "mkl[-_]*", "intel-*", "intelpython*", "impi_rt", "impi-*", "dpcpp*", "onemkl-*", "icc_rt"]
    only_on: [linux-64, osx-64]
    why: Intel builds it for x86 only
  - names: [blas, blas-devel, libblas, libcblas, liblapack, liblapacke, pytorch, libtorch]
    build: "*mkl*"
    only_on: [linux-64, osx-64]
    why: it asks for the MKL variant, which exists for x86 only
  - names: ["*x86_64-microarch-level", "*x86-64*"]
    only_on: [linux-64, osx-64]
    why: it asks for an x86 processor
  - names: ["*ppc64le-microarch-level"]
    only_on: [linux-ppc64le]
    why: it asks for a POWER processor
  - names: [arm-variant]
    only_on: [linux-aarch64]
    why: it chooses among Arm systems
  - names: [__archspec]
    build: "[!*]*"
    only_on: []
    why: it names a processor
  - names: [__osx, appnope, "pyobjc*", python.app]
    only_on: ["osx-*"]
    why: it is for macOS
  - names: [__win, vc, "vc14_*", "vs20??_*", ucrt, pywin32, "m2-*", "m2w64-*"]
    only_on: ["win-*"]
    why: it is for Windows

# Paths that name the old platform, where the new one's tools would not look.
folders: ["*{triplet}*", "*{arch}-conda*-linux-gnu*", "*targets/{cuda_target}/*"]

# Where metadata records the platform, and the new value. Only fields that are there are rewritten.
# Whatever describes the machine that made the package, such as its build environment, stays true and stays.
variant: &variant
  target_platform: "{subdir}"
  host_platform: "{subdir}"
  host_arch: "{subdir_arch}"
  cdt_arch: "{arch}"
fields:
  info/hash_input.json: *variant
  info/index.json:
    machine: "{arch}"
    operatingsystem: "{system}"
    target-triplet: "{arch}-any-{system}"
  info/recipe/conda_build_config.yaml: *variant
  info/recipe/variant_config.yaml: *variant
  info/recipe/meta.yaml:
    extra.target_platform: "{subdir}"
  info/recipe/rendered_recipe.yaml:
    build_configuration.target_platform: "{subdir}"
    build_configuration.host_platform: "{subdir}"
    build_configuration.host_platform.platform: "{subdir}"
    build_configuration.variant.target_platform: "{subdir}"

# A client's record of the old file, with its address and checksum.
dropped: [info/repodata_record.json]

# The recipe as written, whose selectors may choose other files or dependencies on the new platform.
recipe_sources: [info/recipe/meta.yaml.template, info/recipe/parent/meta.yaml, info/recipe/recipe.yaml]
