#pragma once

#include "scull/kernel.h"

// Registers a function template for complex64 and complex128. Its parameter is the type of the parts.
// NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot stand in parentheses.
#define SCULL_REGISTER_COMPLEX_KERNEL(op, device, function) \
  SCULL_INTERNAL_KERNEL(op, device)                         \
      .For(::scull::DType::kComplex64, function<float>)     \
      .For(::scull::DType::kComplex128, function<double>)
// NOLINTEND(bugprone-macro-parentheses)
