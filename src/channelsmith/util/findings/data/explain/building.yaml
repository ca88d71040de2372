# catalogue.py describes the fields, and diagnose/explain/rules.py those under `detect`.
pytorch-missing-at-build:
  what: setup.py imports torch, which the build environment lacks
  why: setup.py imports torch, and the build cannot see it. pip builds in an isolated environment, which lacks the installed packages.
  fix: Install PyTorch first, then run pip install --no-build-isolation. In a recipe, put PyTorch among the host requirements.
  source: pip; Python
  detect:
    patterns:
      - {module: torch, near: 'pip-build-env|get_requires_for_build|build wheel|setup\.py|build_meta|egg_info|build isolation|<string>.* in <module>'}
ninja-missing:
  what: ninja is not installed
  why: The build needs ninja, and none is on PATH.
  fix: Install ninja in the environment, and activate that environment so that it is on PATH.
  source: torch/utils/cpp_extension.py; CMake
  detect:
    patterns:
      - line: 'Ninja is required to load C\+\+ extensions|No such file or directory: ninja$|ninja: (?:command )?not found'
      - line: 'unable to find a build program corresponding to Ninja'
source-file-missing:
  what: A source file that the build lists is not there
  why: The build lists {name}, which does not exist. The sdist may leave it out, or the path is relative to another folder.
  fix: Build from a complete checkout, delete any old build folder, and check the paths in setup.py.
  source: ninja; the compiler
  detect:
    patterns:
      - line: 'ninja: error: (?P<name>\S+), needed by .* missing and no known rule'
      - header: '\S+\.(?:cpp|cc|cu|c)'
object-file-missing:
  what: The link step finds no object file
  why: "{name} was never compiled. An earlier step failed, or cpp_extension.py was edited to run `ninja --version` in place of `ninja -v`."
  fix: Undo any such edit, delete the build folder, and read the first error of a fresh build.
  source: the compiler; the linker
  detect:
    fallback: true
    patterns:
      - line: '(?:error:|cannot find) (?P<name>\S+\.o): No such file'
duplicate-object-name:
  what: Two sources compile to the same object file
  why: Two sources, such as op.cpp and op.cu, both compile to {name}.
  fix: Rename one of them, or list the source only once.
  source: ninja
  detect:
    patterns:
      - line: 'multiple rules generate (?P<name>\S+)'
compile-args-incomplete:
  what: extra_compile_args lacks its cxx or nvcc key
  why: This PyTorch needs both keys in extra_compile_args, and setup.py gives no '{name}'.
  fix: Add '{name}' with an empty list to extra_compile_args.
  source: torch/utils/cpp_extension.py
  detect:
    patterns:
      - line: 'KeyError: (?P<name>cxx|nvcc)$'
build-extension-missing:
  what: setuptools gets a .cu file without PyTorch's build command
  why: setuptools does not know .cu files, and PyTorch's BuildExtension is not in use.
  fix: Set the build_ext entry of setup()'s cmdclass to torch.utils.cpp_extension.BuildExtension.
  source: setuptools
  detect:
    patterns:
      - line: 'unknown file type \.cu\b'
setuptools-too-new:
  what: The build needs a part of setuptools that has been removed
  why: This setup.py, or an old PyTorch, uses pkg_resources or distutils in a way that the installed setuptools no longer allows.
  fix: Install an older setuptools[[ ("setuptools<{bound}")]], or upgrade PyTorch. pkg_resources.packaging needs "setuptools<70", and distutils.version "setuptools<59.6".
  source: Python
  detect:
    patterns:
      - module: pkg_resources
      - line: 'cannot import name packaging from pkg_resources'
      - line: 'module (?:setuptools\._)?distutils has no attribute version'
    lookup: {bound: {pkg_resources: '81'}}
python-module-removed:
  what: The code uses a part of the standard library that Python removed
  why: The code uses {name}, which was removed from the standard library of this Python[[ {python}]].
  fix: Upgrade setuptools (which supplies distutils) and the package, or use an older Python. Python 3.12 removed distutils and imp; 3.10 left the container types only in collections.abc.
  source: Python
  detect:
    patterns:
      - module: 'distutils(?:\..*)?|imp'
      - line: 'module (?:pkgutil|collections|configparser|inspect) has no attribute (?P<name>ImpImporter|Mapping|MutableMapping|Iterable|Sequence|Callable|SafeConfigParser|getargspec)'
      - line: 'cannot import name (?P<name>\w+) from collections\b'
wheel-package-missing:
  what: The wheel package is missing
  why: This setuptools needs the wheel package to build a wheel.
  fix: Install wheel, or setuptools 70.1 or later.
  source: setuptools
  detect:
    patterns:
      - line: 'invalid command bdist_wheel'
absolute-source-path:
  what: setup.py lists a source by its absolute path
  why: setuptools refuses absolute paths among the sources.
  fix: Make the sources relative to setup.py. Only include_dirs should be absolute.
  source: setuptools
  detect:
    patterns:
      - line: 'setup script specifies an absolute path'
cmake-too-old:
  what: The project needs a newer CMake
  why: The project needs a newer CMake[[ ({needed})]] than the one on PATH[[ ({found})]].
  fix: Install a newer cmake from conda-forge or PyPI.
  source: CMake
  detect:
    patterns:
      - {line: '^CMake Error.*cmake_minimum_required', near: 'or higher is required'}
    details: ['CMake (?P<needed>[\d.]+) or higher is required\. You are running version (?P<found>[\d.]*\d)']
cmake-too-new:
  what: CMake 4 refuses a project that asks for CMake older than 3.5
  why: CMake 4 dropped the old behaviour that this project, or one that it bundles, asks for.
  fix: Pass -DCMAKE_POLICY_VERSION_MINIMUM=3.5, or install "cmake<4".
  source: CMake
  detect:
    patterns:
      - line: 'Compatibility with CMake < 3\.5 has been removed'
cmake-missing:
  what: CMake is not installed
  why: The build runs cmake, and none is on PATH.
  fix: Install cmake; in a recipe, add it to the build requirements.
  source: the shell; Python
  detect:
    patterns:
      - line: 'cmake: (?:command )?not found|No such file or directory: cmake$|Error: CMake must be installed'
cmake-cannot-find-pytorch:
  what: CMake cannot find PyTorch
  why: CMake does not know where PyTorch's TorchConfig.cmake is.
  fix: Set CMAKE_PREFIX_PATH to the value of torch.utils.cmake_prefix_path.
  source: CMake
  detect:
    patterns:
      - line: 'Could not find a package configuration file provided by (?:Torch|Caffe2)\b'
cmake-architectures-not-set:
  what: CMake cannot choose GPU architectures
  why: CMake has no GPU architecture to build for, or could not run nvcc to find one.
  fix: Pass -DCMAKE_CUDA_ARCHITECTURES=80 (or yours), and -DCMAKE_CUDA_COMPILER with the path of nvcc.
  source: CMake
  detect:
    patterns:
      - {line: '^CMake Error', near: 'CUDA_ARCHITECTURES (?:is empty for target|must be non-empty|is set to native, but no)|Failed to detect a default CUDA architecture'}
cmake-stale-cache:
  what: The build folder belongs to another source folder or generator
  why: The CMake cache in the build folder was made for another path or generator.
  fix: Delete the build folder and configure again.
  source: CMake
  detect:
    patterns:
      - line: 'CMake Error: .*(?:CMakeCache\.txt directory .* is different|does not match the source|generator ?: )'
cmake-package-missing:
  what: CMake cannot find a required package
  why: CMake cannot find the required package {name}.
  fix: Install its development files, and add their prefix to CMAKE_PREFIX_PATH.
  source: CMake
  detect:
    patterns:
      - line: '^Could not find a package configuration file provided by (?P<name>[\w-]+)'
      - {line: '^Could NOT find (?P<name>[\w-]+)', near: 'CMake Error at \S+ \(message\): Could NOT find'}
patch-does-not-apply:
  what: A recipe's patch does not apply to the source
  why: A patch was written for another version of the source.
  fix: Refresh the patch against this version, or drop it if the change is already there.
  source: patch; git
  detect:
    fallback: true
    patterns:
      - line: 'Hunk #\d+ FAILED|patch does not apply'
overlinking:
  what: A binary links against a library that the recipe does not depend on
  why: The package links against a library[[ ({name})]] that none of its run requirements supplies.
  fix: Add the library's package to the host and run requirements, or list the library under build/missing_dso_whitelist.
  source: conda-build
  detect:
    patterns:
      - line: '^ERROR \(.*\): .*(?:Needed DSO (?P<name>\S+)|not found in (?:any )?packages)|OverLinkingError'
