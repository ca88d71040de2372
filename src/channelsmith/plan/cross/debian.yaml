# The Debian packages that a cross-build is made of. Each part is locked and unpacked by itself, on first use.
#   host, target: package names, for the machine that builds and for the platform that is built for
#   closure: take their dependencies too; without: leave these out; keep: unpack only these paths
# {triplet} and {arch} come from the platform, {gcc} from the stack.
suite: bookworm
components: main non-free
# The suite's C library. Its programs need no older one, on the machine that builds too.
glibc: "2.36"

parts:
  compiler:
    host: ["g++-{gcc}-{triplet}"]
    closure: true
    # The host's own C and C++ libraries run the compiler, and the target's C library is the part "libc".
    without: [libc6, libgcc-s1, "libstdc++6", "libc6-*-cross", "linux-libc-dev-*-cross", "lib*san*-cross"]

  # Only the C library, so that a build or a test can reach no other library that its package does not declare.
  libc:
    target: [libc6, libc6-dev, linux-libc-dev]

  emulator:
    host: [qemu-user-static]
    keep: ["usr/bin/qemu-{arch}-static"]

  cuda:
    host: [nvidia-cuda-toolkit, libnvvm4, libcub-dev, libthrust-dev, "libcu++-dev"]
    target: [nvidia-cuda-dev]
    keep:
      - usr/bin/*
      - usr/include/*
      - usr/lib/nvidia-cuda-toolkit/*
      - usr/lib/*/libnvvm.so*
      - usr/lib/{triplet}/libcudart_static.a
      - usr/lib/{triplet}/libcudadevrt.a
      - usr/share/doc/nvidia-cuda-toolkit/copyright

  # What the recipes python, numpy and pytorch-debian repack.
  python:
    target: [python3-torch, libtorch-dev, python3-dev, python3-numpy, pybind11-dev, libopenblas0-pthread]
    closure: true
