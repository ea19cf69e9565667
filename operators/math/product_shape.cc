#include "operators/math/product_shape.h"

#include "operators/broadcasting.h"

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

// Stacks of matrices that pair up in order, whatever their axes. One of the two may be a lone matrix.
ProductShape PairUp(Shape x, Shape y, bool transpose_x, bool transpose_y) {
  const int x_axes = x.rank() - 2;
  const int y_axes = y.rank() - 2;
  if (transpose_x) std::swap(x[x_axes], x[x_axes + 1]);
  if (transpose_y) std::swap(y[y_axes], y[y_axes + 1]);
  const int64_t x_count = x.Count(0, x_axes);
  const int64_t y_count = y.Count(0, y_axes);
  SCULL_CHECK(x_axes == 0 || y_axes == 0 || Agree(x_count, y_count), "X holds {} matrices, but Y holds {}",
              x_count, y_count);

  ProductShape product;
  product.x_batch = {x_count};
  product.y_batch = {y_count};
  product.batch = {x_axes > 0 ? x_count : y_count};
  product.rows = x[x_axes];
  product.depth = CommonDepth(x.back(), y[y_axes]);
  product.columns = y.back();
  product.transpose_x = transpose_x;
  product.transpose_y = transpose_y;
  product.result = x_axes > 0 ? x.Slice(0, x_axes) : y.Slice(0, y_axes);
  product.result.Append(product.rows).Append(product.columns);
  return product;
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

ProductShape ReadMatmul(const OpContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  const Shape& y = ctx.Input("Y").shape();
  SCULL_CHECK(x.rank() >= 1 && y.rank() >= 1, "X and Y must have rank 1 or more");
  ProductShape product = PairUp(x.rank() == 1 ? Shape{1, x[0]} : x, y.rank() == 1 ? Shape{y[0], 1} : y,
                                ctx.Bool("transpose_X"), ctx.Bool("transpose_Y"));
  product.result = product.result.Slice(0, product.result.rank() - 2);
  if (x.rank() > 1 || product.rows != 1) product.result.Append(product.rows);
  if (y.rank() > 1 || product.columns != 1) product.result.Append(product.columns);
  return product;
}

ProductShape ReadBmm(const OpContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  const Shape& y = ctx.Input("Y").shape();
  SCULL_CHECK(x.rank() == 3 && y.rank() == 3, "X and Y must have rank 3, but have shapes {} and {}", x, y);
  return PairUp(x, y, /*transpose_x=*/false, /*transpose_y=*/false);
}

ProductShape ReadDot(const OpContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  const Shape& y = ctx.Input("Y").shape();
  SCULL_CHECK((x.rank() == 1 || x.rank() == 2) && Agree(x, y),
              "X and Y must have one shape, of rank 1 or 2, but have {} and {}", x, y);
  ProductShape product;
  product.x_batch = product.batch = product.result = x.Slice(0, x.rank() - 1);
  product.y_batch = y.Slice(0, y.rank() - 1);
  product.depth = CommonDepth(x.back(), y.back());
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
