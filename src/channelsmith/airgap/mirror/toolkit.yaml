# What tools/setup.sh installs on a site, beside channelsmith and its own requirements.
packages: ["python 3.13.*", "conda >=26"]

# Requirements that conda-forge has under another name.
conda_names:
  msgpack: msgpack-python

# conda-forge has none. Without it, `explain` shows C++ symbols as they are mangled.
left_out: [pycxxfilt]

# Tried in this order.
glibc: ["2.17", "2.28"]
