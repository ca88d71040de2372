set -euo pipefail

nvcc=${SITE_CUDA_HOME:-$BUILD_PREFIX}/bin/nvcc
if ! "$nvcc" --version | grep -qF "release $cuda_compiler_version,"; then
    echo "error: the stack pins CUDA $cuda_compiler_version, but $nvcc is another" >&2
    exit 1
fi

flags=()
for architecture in $cuda_arch_list; do
    number=${architecture//[!0-9]/}
    flags+=("-gencode=arch=compute_$number,code=sm_$number")
    [[ $architecture != *+PTX ]] || flags+=("-gencode=arch=compute_$number,code=compute_$number")
done
[ ! -d "$PREFIX/include/nvidiacub" ] || flags+=("-I$PREFIX/include/nvidiacub")
for libraries in "$PREFIX"/targets/*/lib "$PREFIX"/lib/python3*/site-packages/nvidia/cu[0-9]*/lib; do
    [ ! -d "$libraries" ] || flags+=("-L$libraries")
done
# nvcc looks for its own files under the host compiler's processor. The headers are the same for all.
targets=("${nvcc%/bin/nvcc}"/targets/*)
[[ ! -d ${targets[0]} || -d ${nvcc%/bin/nvcc}/targets/$CUDA_TARGET ]] || flags+=("--target-directory=${targets[0]##*/}")
standard=c++17
[[ $cuda_compiler_version != 10.* ]] || standard=c++14

mkdir -p "$PREFIX/bin"
cp "$RECIPE_DIR/probe.cu" .
# CUB's asserts and the device linker's note would each name the build's folders in the program.
flags+=(-DNDEBUG --no-device-link)
# conda's activation names the host compiler through this, and nvcc takes -ccbin only once.
env -u NVCC_PREPEND_FLAGS "$nvcc" -ccbin "$CXX" "-std=$standard" -O2 "${flags[@]}" \
    "-DARCHITECTURES=\"$cuda_arch_list\"" -Xcompiler -static-libstdc++,-static-libgcc,-s \
    probe.cu -o "$PREFIX/bin/cuda-probe"
