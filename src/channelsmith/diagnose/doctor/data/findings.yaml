# doctor also reports the conflicts of `check` among the versions that it finds.
pytorch-not-installed:
  severity: warning
  summary: The examined Python has no PyTorch.
  cause: "{python} has no PyTorch, so no extension was tried."
  fix: Activate the environment that you mean, or name it with --python.
  source: importing torch
pytorch-cannot-load:
  summary: PyTorch itself fails to import.
  cause: "PyTorch fails to import: {error}"
  fix: "{remedy}"
  source: importing torch
cuda-home-without-nvcc:
  severity: warning
  summary: CUDA_HOME holds no nvcc.
  cause: CUDA_HOME is {home}, which has no bin/nvcc. PyTorch looks nowhere else, so no CUDA extension can be built.
  fix: Point CUDA_HOME at one toolkit's root, or unset it.
  source: _find_cuda_home in torch/utils/cpp_extension.py
two-toolkits:
  severity: warning
  summary: The nvcc on PATH is not the one that PyTorch builds with.
  cause: PyTorch builds with CUDA {used} from CUDA_HOME ({home}), but the nvcc on PATH, {path}, is CUDA {other}.
  fix: Make CUDA_HOME and PATH lead to the same toolkit.
  source: nvcc --version
nvcc-without-compiler:
  severity: warning
  summary: There is an nvcc but no C++ compiler.
  cause: "{path} needs a C++ compiler, and neither CXX nor PATH leads to one."
  fix: Install g++, or correct CXX.
  source: PATH and CXX
toolkit-refuses-gcc:
  summary: The installed toolkit's own limit excludes this GCC, whatever the tables say.
  cause: GCC {gcc} is too new for the installed toolkit, whose host_config.h accepts GCC {newest} at most.
  fix: Point CC and CXX at GCC {newest} or older.
  source: the toolkit's crt/host_config.h
driver-not-working:
  severity: warning
  summary: nvidia-smi fails.
  cause: "nvidia-smi fails, so no GPU was examined: {error}"
  fix: That is normal on a login node. On a GPU node, reload the driver or reboot.
  source: nvidia-smi
driver-older-than-pytorch:
  summary: The driver predates PyTorch's major version of CUDA.
  cause: The NVIDIA driver {driver} supports CUDA {newest} at most, too old for a PyTorch built for CUDA {cuda}.
  fix: Update the driver, or install a PyTorch built for CUDA {newest} or older.
  source: nvidia-smi; torch.cuda.is_available()
gpu-unused-by-pytorch:
  severity: warning
  summary: The machine has a GPU, and PyTorch is a CPU-only build.
  cause: This machine has a GPU ({gpu}), but PyTorch {pytorch} is a CPU-only build.
  fix: Install a CUDA build of PyTorch, if you mean to use the GPU.
  source: nvidia-smi; torch.version.cuda
gpu-hidden-from-pytorch:
  severity: warning
  summary: nvidia-smi lists a GPU that PyTorch does not see.
  cause: nvidia-smi lists a GPU ({gpu}), but torch.cuda.is_available() is false.
  fix: Check CUDA_VISIBLE_DEVICES and the job's GPU request, and keep any stubs folder off LD_LIBRARY_PATH.
  source: nvidia-smi; torch.cuda.is_available()
pytorch-lacks-gpu-code:
  summary: PyTorch holds no code that this GPU can run.
  cause: "{name} holds GPU code for {held}, none of which runs on the {gpu} (architecture {architecture})."
  fix: Install a PyTorch build that includes {architecture}.
  source: PyTorch's architecture flags
extension-lacks-gpu-code:
  summary: An extension holds no code that this GPU can run.
  cause: '{name} holds GPU code for {held}, none of which runs on the {gpu} (architecture {architecture}). It will fail with "no kernel image".'
  fix: Rebuild it with {architecture} in TORCH_CUDA_ARCH_LIST.
  source: the library's fatbins
extension-cannot-load:
  summary: An extension fails to load after torch. The cause and the fix come from `explain`.
  cause: "{name} cannot load.{reason}\n  {error}"
  fix: "{remedy}"
  source: loading the library
extension-for-other-python:
  summary: An extension is built only for another Python.
  cause: "{name} is built for another Python than {python}, which will not see {path}."
  fix: Rebuild or reinstall it with this environment's Python.
  source: the file's name
extension-for-other-machine:
  summary: An extension is for another processor.
  cause: "{name} holds machine code for another processor ({machine}): {path}"
  fix: Install the build for this platform.
  source: the library's ELF header
extension-for-other-cuda:
  severity: warning
  summary: An extension loads another major version of the CUDA runtime than PyTorch.
  cause: "{name} is built for CUDA {major} and PyTorch for CUDA {cuda}, so two CUDA runtimes are loaded."
  fix: Rebuild it with CUDA {cuda}.
  source: the library's needed libraries
installed-copy-out-of-date:
  severity: warning
  summary: The installed copy of a package is older than the checkout, or differs from it.
  cause: Python imports {name} from the installed copy in {imported}, which hides the checkout in {checkout} and is
    older than it, or another version. It does not reflect the checkout's {file}.
  fix: Reinstall it, or link the checkout with `pip install --no-build-isolation -e .`.
  source: comparing the two folders
installed-copy-hides-checkout:
  severity: warning
  summary: The checkout is linked into the environment, but an installed copy wins.
  cause: The installed copy of {name} in {imported} hides the checkout in {checkout}, so your edits have no effect.
  fix: Uninstall {name} until that copy is gone, then link the checkout again.
  source: the import system
checkout-hides-installed-copy:
  severity: warning
  summary: Run from the checkout, Python imports the sources without their compiled module.
  cause: Started in {checkout}, Python imports {name} from there, where nothing is compiled. That hides the installed copy in {imported}.
  fix: Run from another folder, or build in place with `pip install --no-build-isolation -e .`.
  source: the import system
extension-older-than-source:
  severity: warning
  summary: A checkout's compiled module is older than its C++ or CUDA source.
  cause: The compiled module of {name} in {imported} is older than {file}.
  fix: Rebuild it; an editable install does not recompile by itself.
  source: modification times
package-installed-twice:
  severity: warning
  summary: One copy of PyTorch or of an extension hides another.
  cause: "{name} is installed twice: {imported} hides {hidden}."
  fix: Remove one. PYTHONNOUSERSITE=1 keeps ~/.local out of an environment; check PYTHONPATH too.
  source: sys.path
