"""Written against the libraries of 2019 on purpose."""

import numpy as np
import torch
from apex import amp

from maskrcnn_benchmark import _C

ON_PYTHON_3 = torch._six.PY3
ANCHORS = np.array([1, 2], dtype=np.float)
first_score = amp.float_function(_C.first_score)
