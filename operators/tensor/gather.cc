#include "operators/broadcasting.h"
#include "operators/tensor/indexing.h"
#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

constexpr MoveSlots kToResult{"Input", "Result"};

void DeclareIndex(OpSchema& schema) { schema.Input("Index", kNoGradient); }

TensorType LikeX(const ShapeContext& ctx, const Shape& shape) {
  const Tensor& x = ctx.Input("X");
  return {x.dtype(), shape, LodIfRowsKept(x, shape)};
}

TensorType Gathered(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  const Shape index = ReadIndexList(ctx, "Index");
  SCULL_CHECK(x.rank() > 0, "X must have an axis to gather along, but has rank 0");
  return LikeX(ctx, ctx.IsKnown("axis") ? WithAxisReplaced(x, ctx.Int("axis"), index)
                                        : Shape::Filled(x.rank() - 1 + index.rank(), kUnknownSize));
}

SCULL_REGISTER_OP(gather)
    .Doc(
        "The slices of X along `axis` that Index lists; negative indices count from the end. An Index of "
        "rank 0 drops the axis. Out shares X's LoD if the number of rows stays.")
    .With(DeclareMoveAndGrad<Gathered>)
    .With(DeclareIndex)
    .Attr("axis", 0)
    .OverriddenBy("Axis")
    .IgnoredAttrs({"overwrite"})
    .InPir();

TensorType Selected(const ShapeContext& ctx) {
  const Shape index{ReadIndexList(ctx, "Index").Count()};
  return LikeX(ctx, WithAxisReplaced(ctx.Input("X").shape(), ctx.Int("dim"), index));
}

SCULL_REGISTER_OP(index_select)
    .Doc("gather along `dim`, which is never dropped.")
    .With(DeclareMoveAndGrad<Selected>)
    .With(DeclareIndex)
    .Attr("dim", 0)
    .InPir({.renamed = {{"axis", "dim"}}});

// The slices of x at the coordinates that lie along the last axis of Index.
TensorType SlicesAtCoordinates(const ShapeContext& ctx, const Tensor& x) {
  CheckIntegers(ctx, "Index");
  const Shape& index = ctx.Input("Index").shape();
  SCULL_CHECK(index.rank() > 0 && index.back() <= x.rank(),
              "the last axis of Index must hold at most {} coordinates, but Index has shape {}", x.rank(),
              index);
  if (index.back() == kUnknownSize) return {};
  const Shape shape =
      index.Slice(0, index.rank() - 1).Append(x.shape().Slice(static_cast<int>(index.back()), x.rank()));
  return {x.dtype(), shape, LodIfRowsKept(x, shape)};
}

TensorType GatheredNd(const ShapeContext& ctx) { return SlicesAtCoordinates(ctx, ctx.Input("X")); }

SCULL_REGISTER_OP(gather_nd)
    .Doc(
        "The slices of X whose leading coordinates lie along the last axis of Index. Negative indices and "
        "the LoD are as in gather.")
    .With(DeclareMoveAndGrad<GatheredNd>)
    .With(DeclareIndex)
    .InPir();

TensorType TakenAlongAxis(const ShapeContext& ctx) {
  CheckIndexAlongAxis(ctx);
  return {ctx.Input("Input").dtype(), ctx.Input("Index").shape()};
}

SCULL_REGISTER_OP(take_along_axis)
    .Doc(
        "For each element of Index, the element of Input at the same place, except that along Axis the index "
        "tells the place. Negative indices count from the end.")
    .With(DeclareMoveAndGrad<TakenAlongAxis, kToResult>)
    .With(DeclareIndex)
    .RequiredAttr("Axis", AttrType::kInt)
    .InPir({.renamed = {{"axis", "Axis"}}});

TensorType Sampled(const ShapeContext& ctx) {
  CheckRank(ctx, "X", 2);
  CheckRank(ctx, "Index", 2);
  CheckIntegers(ctx, "Index");
  const Tensor& x = ctx.Input("X");
  const Tensor& index = ctx.Input("Index");
  SCULL_CHECK(Agree(x.shape()[0], index.shape()[0]), "X {} and Index {} must have equally many rows",
              x.shape(), index.shape());
  return {x.dtype(), index.shape(), index.lod()};
}

SCULL_REGISTER_OP(index_sample)
    .Doc("take_along_axis on the rows of a matrix. Out shares the LoD of Index.")
    .With(DeclareMoveAndGrad<Sampled>)
    .With(DeclareIndex)
    .InPir();

TensorType Masked(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& mask = ctx.Input("Mask");
  SCULL_CHECK(mask.dtype() == DType::kBool, "Mask must be bool, but is {}", mask.dtype());
  const auto [first, second] = AlignOperands(x.shape(), mask.shape(), -1);
  Broadcast(first, second).Count();
  return {x.dtype(), {kUnknownSize}};
}

SCULL_REGISTER_OP(masked_select)
    .Doc("A vector of the elements of X where Mask is true. The two are broadcast to one shape.")
    .Input("X")
    .Input("Mask", kNoGradient)
    .Output("Y", kSizedByKernel)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Y", Masked(ctx)); })
    .GradOp(Gradient::kLinear)
    .Is(kMovesOnly)
    .InPir();

SCULL_REGISTER_OP(where_index)
    .Doc("The coordinates of the elements of Condition that are not zero, one row for each, in int64.")
    .Input("Condition", kNoGradient)
    .Output("Out", kSizedByKernel | kNoGradient)
    .InferShape([](ShapeContext& ctx) {
      ctx.SetOutput("Out", {DType::kInt64, {kUnknownSize, ctx.Input("Condition").rank()}});
    })
    .InPir("nonzero");

void CheckScatteredRows(const ShapeContext& ctx, const Tensor& x) {
  Shape index = ReadIndexList(ctx, "Ids");
  if (index.rank() == 0 && ctx.Input("Updates").rank() == x.rank()) index = {1};
  CheckType(ctx, "Updates", {x.dtype(), WithAxisReplaced(x.shape(), 0, index)});
}

void CheckScatteredSlices(const ShapeContext& ctx, const Tensor& x) {
  CheckType(ctx, "Updates", SlicesAtCoordinates(ctx, x));
}

using UpdatesCheck = void (*)(const ShapeContext&, const Tensor& x);

template <UpdatesCheck kCheck>
void DeclareScatter(OpSchema& schema) {
  schema.Input("X")
      .Input("Updates")
      .Output("Out")
      .GradMaker(MakeGradFromSchema)
      .InferShape([](ShapeContext& ctx) {
        kCheck(ctx, ctx.Input("X"));
        InferLikeX(ctx);
      });
}

void MakeScatterSecondOrder(GradContext& ctx) {
  const char* index = ctx.Input("Ids").empty() ? "Index" : "Ids";
  ctx.Append(ForwardType(ctx),
             {{"X", ctx.OutputGrad("X@GRAD", "Out@GRAD")},
              {index, ctx.Input(index)},
              {"Updates", ctx.OutputGrad("Updates@GRAD", "Updates")}},
             {{"Out", ctx.InputGrad("Out@GRAD")}});
}

template <UpdatesCheck kCheck>
void DeclareScatterGrad(OpSchema& schema) {
  schema.Input("Out@GRAD")
      .Input("Updates", kNoNeedBuffer)
      .Output("X@GRAD", kOptional)
      .Output("Updates@GRAD", kOptional)
      .GradMaker(MakeScatterSecondOrder)
      .InferShape([](ShapeContext& ctx) {
        kCheck(ctx, ctx.Input("Out@GRAD"));
        ctx.SetOutput("X@GRAD", ctx.Input("Out@GRAD").type());
        ctx.SetOutput("Updates@GRAD", ctx.Input("Updates").type());
      });
}

void DeclareIds(OpSchema& schema) { schema.Input("Ids", kNoGradient).Attr("overwrite", true); }

SCULL_REGISTER_OP(scatter)
    .Doc(
        "X with the rows that Ids lists replaced by those of Updates. A row that is listed more than once "
        "gets the last of its updates if `overwrite`, and else their sum.")
    .With(DeclareScatter<CheckScatteredRows>)
    .With(DeclareIds)
    .InPir({.operands = {"X", "Ids", "Updates"}});
SCULL_REGISTER_OP(scatter_grad)
    .Doc("The gradient of scatter. As in Paddle, an update that a later one overwrites gets its row's too.")
    .With(DeclareScatterGrad<CheckScatteredRows>)
    .With(DeclareIds);

SCULL_REGISTER_OP(scatter_nd_add)
    .Doc("X with Updates added to the slices that gather_nd would take.")
    .With(DeclareScatter<CheckScatteredSlices>)
    .With(DeclareIndex)
    .InPir({.operands = {"X", "Index", "Updates"}});
SCULL_REGISTER_OP(scatter_nd_add_grad)
    .Doc("The gradient of scatter_nd_add.")
    .With(DeclareScatterGrad<CheckScatteredSlices>)
    .With(DeclareIndex);

}  // namespace
}  // namespace scull::operators
