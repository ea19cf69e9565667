#include "framework/product_shape.h"

#include "framework/broadcasting.h"

namespace scull {
namespace {

int ReadSplit(const OpContext& ctx, Name attribute, const Shape& shape) {
  const int64_t split = ctx.Int(attribute);
  SCULL_CHECK(split >= 1 && split < shape.rank(), "{} is {}, which does not leave axes of {} on both sides",
              attribute.text(), split, shape);
  return static_cast<int>(split);
}

int64_t CommonDepth(int64_t of_x, int64_t of_y) {
  SCULL_CHECK(Agree(of_x, of_y), "the matrices do not fit: X's has {} columns, but Y's has {} rows", of_x,
              of_y);
  return std::max(of_x, of_y);
}

}  // namespace

ProductShape ReadMul(const OpContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  const Shape& y = ctx.Input("Y").shape();
  const int x_split = ReadSplit(ctx, "x_num_col_dims", x);
  const int y_split = ReadSplit(ctx, "y_num_col_dims", y);
  ProductShape product;
  product.rows = x.Count(0, x_split);
  product.depth = CommonDepth(x.Count(x_split, x.rank()), y.Count(0, y_split));
  product.columns = y.Count(y_split, y.rank());
  product.result = x.Slice(0, x_split).Append(y.Slice(y_split, y.rank()));
  return product;
}

ProductShape ReadMatmulV2(const OpContext& ctx) {
  Shape x = ctx.Input("X").shape();
  Shape y = ctx.Input("Y").shape();
  SCULL_CHECK(x.rank() >= 1 && y.rank() >= 1, "X and Y must have rank 1 or more");
  // A vector is one row on the left and one column on the right. It is never transposed.
  const bool x_is_matrix = x.rank() > 1;
  const bool y_is_matrix = y.rank() > 1;
  if (!y_is_matrix) y.Append(1);
  const int rank = std::max({x.rank(), y.rank(), 2});
  x = AlignRight(x, rank);
  y = AlignRight(y, rank);

  ProductShape product;
  product.transpose_x = x_is_matrix && ctx.Bool("trans_x");
  product.transpose_y = y_is_matrix && ctx.Bool("trans_y");
  if (product.transpose_x) std::swap(x[rank - 2], x[rank - 1]);
  if (product.transpose_y) std::swap(y[rank - 2], y[rank - 1]);
  product.rows = x[rank - 2];
  product.depth = CommonDepth(x[rank - 1], y[rank - 2]);
  product.columns = y[rank - 1];
  product.x_batch = x.Slice(0, rank - 2);
  product.y_batch = y.Slice(0, rank - 2);
  product.result = product.batch = Broadcast(product.x_batch, product.y_batch);
  if (x_is_matrix) product.result.Append(product.rows);
  if (y_is_matrix) product.result.Append(product.columns);
  return product;
}

ProductShape FoldBatch(ProductShape shape) {
  if (shape.y_batch.Count() == 1 && !shape.transpose_x) {
    shape.rows *= shape.batch.Count();
    shape.batch = shape.x_batch = shape.y_batch = {};
  }
  return shape;
}

}  // namespace scull
