#pragma once

#include "framework/compose.h"

namespace scull::operators {

// For the ops that have the name of an activation as an attribute. Their gelu is the approximate one.
inline Value Activate(std::string_view name, Value x) {
  if (name.empty() || name == "none" || name == "identity") return x;
  if (name == "gelu") return Apply(name, x, {{"approximate", true}});
  SCULL_CHECK(name == "relu" || name == "sigmoid" || name == "tanh",
              "the activation must be identity, relu, sigmoid, tanh or gelu, but is '{}'", name);
  return Apply(name, x);
}

inline Value PlusOptional(Value x, Value bias) { return bias ? x + bias : x; }

}  // namespace scull::operators
