#pragma once

#include <optional>

#include "framework/graph/rewriter.h"

namespace scull::internal {

// The attributes that make private_linear, or its integer twin, compute this op if its Y is a matrix.
// `op` is a Node or a Rewriter.
inline std::optional<AttributeMap> ReadLinearForm(const auto& op) {
  if (op.Is("mul") && op.Int("y_num_col_dims") == 1 && op.Int("x_num_col_dims") >= 1)
    return AttributeMap{{"@transposed", false}, {"@lod_from", "X"}};
  if (op.Is("matmul_v2") && !op.Bool("trans_x")) return AttributeMap{{"@transposed", op.Bool("trans_y")}};
  if (op.Is("matmul") && !op.Bool("transpose_X") && op.Float("alpha") == 1)
    return AttributeMap{{"@transposed", op.Bool("transpose_Y")}, {"@lod_from", "X"}};
  return std::nullopt;
}

}  // namespace scull::internal
