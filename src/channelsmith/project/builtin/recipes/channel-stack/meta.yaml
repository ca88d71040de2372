# The mutex by which a user picks a stack. Its build string must be the stack's bare name,
# so the number that tells rebuilds apart is in the version.
package:
  name: {{ channel_name | default("ourchannel") }}-stack
  version: "1.{{ build_serial | default(0) }}"

build:
  number: 0
  string: {{ stack }}

requirements:
  run:
    - __cuda >={{ (cuda_compiler_version | string).split(".") | first }}  # [accelerator == "cuda"]

about:
  summary: Keeps an environment to the packages of one stack

extra:
  recipe-maintainers:
    - channelsmith
