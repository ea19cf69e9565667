#include "operators/control/control_gradients.h"

#include "framework/compose.h"
#include "framework/graph/rewriter.h"
#include "framework/region_gradients.h"

namespace scull::operators {
namespace {

Value NoEntries(Value like) { return internal::NewEmptyArray(*like->graph, like.dtype()); }

Value Written(GradContext& ctx, Value array, Value entry, Value index) {
  const Value written = ctx.Call("write_to_array", {{"Array", array}, {"X", entry}, {"I", index}});
  if (!written.type().known()) written->type = NoEntries(entry).type();
  return written;
}

}  // namespace

void MakeWriteGrad(GradContext& ctx) {
  const Value zeros = FullLike(ctx["X"], 0);
  const Value filled = ctx.Call("private_sum_of_array",
                                {{"X", {ctx.Grad("Out"), Written(ctx, NoEntries(zeros), zeros, ctx["I"])}}});
  ctx.AddGrad("X", ctx.Call("read_from_array", {{"X", filled}, {"I", ctx["I"]}}));
  // The entry that was there is gone, and may have had another shape.
  ctx.AddGrad("Array", ctx.Call("array_erase", {{"X", ctx.Grad("Out")}, {"I", ctx["I"]}}));
}

void MakeReadGrad(GradContext& ctx) {
  ctx.AddGrad("X", Written(ctx, NoEntries(ctx["X"]), ctx.Grad("Out"), ctx["I"]));
}

void MakeEntryGrad(GradContext& ctx) {
  SCULL_CHECK(!ctx.Ints("decrease_axis").empty(),
              "the gradient of a range of a tensor array is not implemented");
  Value index;
  {
    // Beside the forward op, as a loop can keep a number for its gradient, but no array.
    internal::Rewriter forward(*ctx.Result("Out")->producer);
    const Value given = forward["StartsTensor"] ? forward["StartsTensor"] : forward["StartsTensorList"];
    const Value start =
        given ? Cast(given, DType::kInt64) : Scalar(forward, forward.Ints("starts").at(0), DType::kInt64);
    index = Apply("elementwise_mod", Reshape(start, Axes{1}), Apply("lod_array_length", forward["Input"]));
  }
  ctx.AddGrad("Input", Written(ctx, NoEntries(ctx["Input"]), ctx.Grad("Out"), index));
}

void MakeSelectGrad(GradContext& ctx) {
  const std::vector<Value> choices = ctx.Inputs("X");
  const Value grad = ctx.Grad("Out");
  for (size_t i = 0; i < choices.size(); ++i) {
    const Value is_chosen =
        Cast(Apply("equal", ctx["Mask"], FullLike(ctx["Mask"], static_cast<double>(i))), DType::kInt32);
    // A choice without a value has no shape, but then nothing reads its gradient either.
    const Value zeros = grad.type().is_array
                            ? NoEntries(grad)
                            : FullLike(internal::MayLackValue(choices[i]) ? grad : choices[i], 0);
    ctx.AddGrad("X", ctx.Call(ctx.type(), {{"X", {zeros, grad}}, {"Mask", is_chosen}}), i);
  }
}

}  // namespace scull::operators
