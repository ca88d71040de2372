set -euo pipefail

headers=cub
[ -d "$headers" ] || headers=nvidia/cuda_cccl/include/cub

# Not include/cub: that is on every compiler's search path, where it would hide the CUB of CUDA 11 and later.
mkdir -p "$PREFIX/include/nvidiacub"
cp -R "$headers" "$PREFIX/include/nvidiacub/"
find "$PREFIX/include/nvidiacub" -name '*.py' -delete

# The wheel's own licence file is the CUDA toolkit's. CUB's heads each header.
sed '/\*\//q' "$headers/cub.cuh" >CUB-LICENSE.txt
