#pragma once

#include "scull/op_context.h"

// Each spelling of the matrix product, as the one thing that its shape rule and its kernels work with.
namespace scull {

// For every batch entry, [rows, depth] times [depth, columns].
struct ProductShape {
  Shape x_batch;  // The three have one rank, and the first two broadcast to the third.
  Shape y_batch;
  Shape batch;
  int64_t rows = 1;
  int64_t depth = 1;
  int64_t columns = 1;
  bool transpose_x = false;  // X is stored as [depth, rows].
  bool transpose_y = false;  // Y is stored as [columns, depth].
  Shape result;
};

using ProductReader = ProductShape (*)(const OpContext&);

// These read the inputs X and Y and the op's attributes, and throw Error if those do not fit together.
ProductShape ReadMul(const OpContext& ctx);
ProductShape ReadMatmulV2(const OpContext& ctx);
ProductShape ReadMatmul(const OpContext& ctx);
ProductShape ReadBmm(const OpContext& ctx);
ProductShape ReadDot(const OpContext& ctx);

// If one Y serves the whole batch, the batch's rows make one tall matrix.
ProductShape FoldBatch(ProductShape shape);

}  // namespace scull
