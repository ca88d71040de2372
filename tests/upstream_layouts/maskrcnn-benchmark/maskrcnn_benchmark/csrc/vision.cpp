#include <torch/csrc/utils/pybind.h>

#include "cpu/vision.h"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("first_score", &first_score); }
