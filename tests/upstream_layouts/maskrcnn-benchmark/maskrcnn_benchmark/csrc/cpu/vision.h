// Written against the PyTorch of 2019 on purpose.
#pragma once
#include <ATen/ATen.h>

inline double first_score(const at::Tensor& scores) {
  AT_CHECK(scores.scalar_type() != at::kHalf, "scores must not be fp16");
  double first = 0;
  AT_DISPATCH_FLOATING_TYPES(scores.type(), "first_score", [&] { first = *scores.data<scalar_t>(); });
  return first;
}
