#pragma once
#include <ATen/ATen.h>

inline at::Tensor parallelogram_areas(const at::Tensor& a, const at::Tensor& b) {
  return at::cross(a, b, 1).pow(2).sum(1).sqrt();
}
