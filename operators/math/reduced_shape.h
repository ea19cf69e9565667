#pragma once

#include "scull/op_context.h"

// Each spelling of a reduction, as the one thing that its shape rule and its kernels work with.
namespace scull {

struct ReducedShape {
  Shape kept;  // X's, with 1 on the axes that are reduced.
  Shape result;
  int64_t terms = 1;  // For each element of the result.
};

using ReductionReader = ReducedShape (*)(const OpContext&);

// Reads the input X and the attributes dim, keep_dim and reduce_all.
// Throws Error if they do not fit together.
ReducedShape ReadReduction(const OpContext& ctx);
// The same for axis, keepdim and reduce_all.
ReducedShape ReadLogsumexp(const OpContext& ctx);
// The same for one axis, keepdim and asvector.
ReducedShape ReadPNorm(const OpContext& ctx);
// Along the attribute axis, which stays.
ReducedShape ReadLanes(const OpContext& ctx);

}  // namespace scull
