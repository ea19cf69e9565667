#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "scull/program.h"

// After a step has failed: slow ways to tell the user where.
namespace scull::internal {

bool IsFinite(const Tensor& tensor);

// Runs the step again up to its updates, on the CPU, and tells which op first wrote NaN, or else an infinity.
// `seed` starts the step's random stream.
std::string ExplainNotFinite(Model model, const std::string& loss, const TensorMap& feeds, uint64_t seed);

// The first example that the forward program fails on, with its message. None if it runs on no other either.
std::optional<std::string> BlameExample(const Model& model, const std::string& loss,
                                        std::span<const int64_t> examples,
                                        const std::function<TensorMap(int64_t example)>& feeds_of);

}  // namespace scull::internal
