# What channelsmith knows of each conda platform. Nothing else in the tool names an architecture.
linux-64:
  arch: x86_64            # index.json's "arch", and what uname -m prints
  aliases: [x86_64, x86-64, amd64, x64]
  selectors: [linux64, x86_64, x86]
  elf_machine: EM_X86_64
  triplet: x86_64-linux-gnu
  debian_arch: amd64
  cuda_target: x86_64-linux
  qemu_cpu: max
linux-ppc64le:
  arch: ppc64le
  aliases: [ppc64le, ppc64el, powerpc64le, power8, power9, power]
  selectors: [ppc64le]
  elf_machine: EM_PPC64
  triplet: powerpc64le-linux-gnu
  debian_arch: ppc64el
  cuda_target: ppc64le-linux
  qemu_cpu: power9
linux-aarch64:
  arch: aarch64
  aliases: [aarch64, arm64, linux-arm64]
  selectors: [aarch64]
  elf_machine: EM_AARCH64
  triplet: aarch64-linux-gnu
  debian_arch: arm64
  cuda_target: sbsa-linux
  qemu_cpu: cortex-a72
