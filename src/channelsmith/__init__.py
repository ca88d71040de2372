"""Turn PyTorch C++/CUDA extensions into a private conda channel."""

from channelsmith.util import released

released.install()
