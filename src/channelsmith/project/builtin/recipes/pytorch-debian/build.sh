set -euo pipefail

from=usr/lib/python3/dist-packages
to=lib/python3.11/site-packages
copies=()
for path in "$DEBIAN_ROOT/$from"/{functorch,torchgen,torch-*.egg-info,torch/*}; do
    name=${path#"$DEBIAN_ROOT/$from/"}
    case $name in
        torch/bin | torch/lib | torch/test) ;;
        *) copies+=("$from/$name=$to/$name") ;;
    esac
done
# PyTorch's headers include these, which Debian packages apart.
for headers in gflags glog pybind11; do
    copies+=("usr/include/$headers=$to/torch/include/$headers")
done
libraries=(c10 shm torch torch_cpu torch_python)
for name in "${libraries[@]}"; do
    copies+=("$from/torch/lib/lib$name.so=lib/lib$name.so.$PKG_VERSION")
done
# These two are opened by their path.
for name in bin/torch_shm_manager lib/libtorch_global_deps.so; do
    copies+=("$from/torch/$name=$to/torch/$name")
done

channelsmith-repack-debian python3-torch "${copies[@]}"

for name in "${libraries[@]}"; do
    ln -s "../../../../lib$name.so.$PKG_VERSION" "$PREFIX/$to/torch/lib/lib$name.so"
done
