#include "framework/compose.h"
#include "operators/broadcasting.h"
#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

// Before a run, the attribute holds those of the `count` repeats that were known when the program was
// written, if `has_hints`.
TensorType Repeated(const ShapeContext& ctx, Name attribute, int64_t count, bool has_hints) {
  if (count == kUnknownSize) return {};
  const Tensor& x = ctx.Input("X");
  const std::span<const int64_t> listed = ctx.Ints(attribute);
  Shape repeats = Shape::Filled(count, kUnknownSize);
  for (int entry = 0; entry < count; ++entry) {
    if (ctx.IsKnown(attribute)) {
      SCULL_CHECK(listed[entry] >= 0, "{} must have no negative entry, but is {}", attribute.text(),
                  Shape(listed));
      repeats[entry] = listed[entry];
    } else if (has_hints && std::ssize(listed) == count && listed[entry] > 0) {
      repeats[entry] = listed[entry];
    }
  }
  const int rank = std::max(x.rank(), repeats.rank());
  repeats = AlignRight(repeats, rank);
  Shape shape = AlignRight(x.shape(), rank);
  for (int axis = 0; axis < rank; ++axis) shape[axis] = MultiplySizes(shape[axis], repeats[axis]);
  return {x.dtype(), shape, rank == x.rank() ? LodIfRowsKept(x, shape) : Lod()};
}

TensorType Tiled(const ShapeContext& ctx) {
  const bool is_variable = ctx.OptionalInput("@repeat_times") || !ctx.Inputs("@repeat_times[]").empty();
  const int64_t count = is_variable ? CountEntries(ctx, "repeat_times", "@repeat_times", "@repeat_times[]")
                                    : CountEntries(ctx, "repeat_times", "RepeatTimes", "repeat_times_tensor");
  return Repeated(ctx, "repeat_times", count, !is_variable && !ctx.OptionalInput("RepeatTimes"));
}

TensorType Expanded(const ShapeContext& ctx) {
  const int rank = ctx.Input("X").rank();
  const int64_t count = CountEntries(ctx, "expand_times", "ExpandTimes", "expand_times_tensor");
  SCULL_CHECK(Agree(count, rank), "expand_times must have an entry for each of {} axes, but has {}", rank,
              count);
  return Repeated(ctx, "expand_times", rank, !ctx.OptionalInput("ExpandTimes"));
}

void BecomeTile(Builder& b, std::string_view type) {
  b.Become(type,
           {{"RepeatTimes", b["ExpandTimes"]}, {"repeat_times_tensor", b.Inputs("expand_times_tensor")}},
           {{"repeat_times", b.Attr("expand_times")}});
}

SCULL_REGISTER_OP(tile)
    .Doc(
        "Repeats X along each axis. X's shape and repeat_times are aligned to the right. Out shares X's LoD "
        "if the rank and the number of rows stay.")
    .With(DeclareMoveAndGrad<Tiled>)
    .Attr("repeat_times", std::vector<int32_t>())
    .OverriddenBy("@repeat_times")
    .OverriddenBy("@repeat_times[]", kList)
    .OverriddenBy("RepeatTimes")
    .OverriddenBy("repeat_times_tensor", kList)
    .InPir();

SCULL_REGISTER_OP(expand)
    .Doc("tile with one entry for each axis of X.")
    .With(DeclareMove<Expanded>)
    .Attr("expand_times", std::vector<int32_t>())
    .OverriddenBy("ExpandTimes")
    .OverriddenBy("expand_times_tensor", kList)
    .LowersTo([](Builder& b) { BecomeTile(b, "tile"); })
    .GradOp(Gradient::kLinear,
            [](OpSchema& grad) { grad.LowersTo([](Builder& b) { BecomeTile(b, "tile_grad"); }); });

void CheckBroadcasts(const Shape& x, const Shape& target) {
  SCULL_CHECK(x.rank() <= target.rank(), "X {} has more axes than the target {}", x, target);
  const Shape aligned = AlignRight(x, target.rank());
  for (int axis = 0; axis < target.rank(); ++axis) {
    SCULL_CHECK(aligned[axis] == 1 || Agree(aligned[axis], target[axis]),
                "X {} does not broadcast to the target {}", x, target);
  }
}

TensorType ExpandedAs(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor* y = ctx.OptionalInput("Y");
  const Shape target = y != nullptr ? y->shape() : Shape(ctx.Ints("target_shape"));
  SCULL_CHECK(y != nullptr || target.Count() >= 0,
              "without Y, target_shape must have no negative size, but is {}", target);
  CheckBroadcasts(x.shape(), target);
  return {x.dtype(), target};
}

void InferExpandAsGrad(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Out@GRAD");
  CheckBroadcasts(ctx.Input("X").shape(), ctx.Input("Out@GRAD").shape());
  ctx.SetOutput("X@GRAD", ctx.Input("X").type());
}

void MakeExpandAsSecondOrder(GradContext& ctx) {
  ctx.Append("expand_as_v2", {{"X", ctx.OutputGrad("X@GRAD")}, {"Y", ctx.Input("Out@GRAD")}},
             {{"Out", ctx.InputGrad("Out@GRAD")}});
}

SCULL_REGISTER_OP(expand_as_v2)
    .Doc("Broadcasts X to the shape of Y, or else to target_shape.")
    .With(DeclareMove<ExpandedAs>)
    .Input("Y", kOptional | kNoNeedBuffer | kNoGradient)
    .Attr("target_shape", std::vector<int32_t>())
    .GradMaker(MakeGradFromSchema);

SCULL_REGISTER_OP(expand_as_v2_grad)
    .Doc("The gradient of expand_as_v2.")
    .Input("X", kNoNeedBuffer)
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .Attr("target_shape", std::vector<int32_t>())
    .InferShape(InferExpandAsGrad)
    .GradMaker(MakeExpandAsSecondOrder);

TensorType GridType(const ShapeContext& ctx) {
  TensorType grid{ctx.Input("X").dtype()};
  for (const Tensor* x : ctx.Inputs("X")) {
    SCULL_CHECK(x->dtype() == grid.dtype && x->rank() <= 1,
                "the inputs must be {} and have rank 0 or 1, but X[{}] is {}", grid.dtype, grid.shape.rank(),
                x->type());
    grid.shape.Append(x->shape().Count());
  }
  return grid;
}

void InferMeshgrid(ShapeContext& ctx) {
  const TensorType grid = GridType(ctx);
  CheckOutputCount(ctx, "Out", grid.shape.rank());
  for (int i = 0; i < grid.shape.rank(); ++i) ctx.SetOutput("Out", i, grid);
}

void InferMeshgridGrad(ShapeContext& ctx) {
  const TensorType grid = GridType(ctx);
  const auto grads = ctx.Inputs("outputs@GRAD");
  CheckOutputCount(ctx, "X@GRAD", grid.shape.rank());
  SCULL_CHECK(std::ssize(grads) == grid.shape.rank(), "outputs@GRAD must have {} entries, but has {}",
              grid.shape.rank(), grads.size());
  for (size_t i = 0; i < grads.size(); ++i) {
    SCULL_CHECK(grads[i]->dtype() == grid.dtype && Agree(grads[i]->shape(), grid.shape),
                "outputs@GRAD[{}] must be {}, but is {}", i, grid, grads[i]->type());
    ctx.SetOutput("X@GRAD", i, ctx.Inputs("X")[i]->type());
  }
}

SCULL_REGISTER_OP(meshgrid)
    .Doc("Grids with one axis for each vector in X. Each holds one of the vectors along its own axis.")
    .Input("X", kList)
    .Output("Out", kList | kOptional)
    .InferShape(InferMeshgrid)
    .GradMaker([](GradContext& ctx) {
      ctx.Append("meshgrid_grad", {{"X", ctx.Input("X")}, {"outputs@GRAD", ctx.OutputGrad("Out")}},
                 {{"X@GRAD", ctx.InputGrad("X")}});
    })
    .Is(kMovesOnly)
    .InPir();

SCULL_REGISTER_OP(meshgrid_grad)
    .Doc("The gradient of meshgrid.")
    .Input("X", kList | kNoNeedBuffer)
    .Input("outputs@GRAD", kList)
    .Output("X@GRAD", kList | kOptional)
    .InferShape(InferMeshgridGrad)
    .GradMaker([](GradContext& ctx) {
      ctx.Append("meshgrid", {{"X", ctx.OutputGrad("X@GRAD", "X")}},
                 {{"Out", ctx.InputGrad("outputs@GRAD")}});
    });

// With Y, target_shape only repeats what was known of its shape.
SCULL_REGISTER_OP(private_expand_as).SameAs("expand_as_v2").InPir().LowersTo([](Builder& b) {
  b["Y"] ? b.Set("Out", Expand(b["X"], ShapeOf(b["Y"]))) : b.Become("expand_as_v2");
});

}  // namespace
}  // namespace scull::operators
