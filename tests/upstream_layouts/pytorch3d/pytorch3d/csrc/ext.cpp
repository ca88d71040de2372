#include <torch/csrc/utils/pybind.h>

#include "face_areas/face_areas.h"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("parallelogram_areas", &parallelogram_areas); }
