#include "framework/compose.h"
#include "operators/tensor/indexing.h"

namespace scull::operators {
namespace {

// How many places a mask names depends on the data, so the kernel checks what broadcasts.
void InferIndexPut(ShapeContext& ctx) {
  const Shape& x = ctx.Input("x").shape();
  CheckSameDType(ctx, "x", "value");
  int axis = 0;
  for (const Tensor* index : ctx.Inputs("indices")) {
    const bool is_mask = index->dtype() == DType::kBool;
    SCULL_CHECK(is_mask || index->dtype() == DType::kInt32 || index->dtype() == DType::kInt64,
                "indices must be int32, int64 or bool, but one is {}", index->dtype());
    const int end = axis + (is_mask ? index->rank() : 1);
    SCULL_CHECK(end <= x.rank(), "indices are for more axes than x {} has", x);
    SCULL_CHECK(!is_mask || Agree(index->shape(), x.Slice(axis, end)),
                "a mask of shape {} does not fit x {} from axis {} on", index->shape(), x, axis);
    axis = end;
  }
  ctx.SetOutput("out", ctx.Input("x").type());
}

SCULL_REGISTER_OP(index_put)
    .Doc(
        "x after NumPy's `x[indices] = value`. The indices are for x's leading axes and broadcast to one "
        "shape; a bool mask stands for the coordinates of its true elements, and negative indices count from "
        "the end. A place that is named twice keeps the last value, unless `accumulate` adds all to x.")
    .Input("x")
    .Input("indices", kList | kNoGradient)
    .Input("value")
    .Output("out")
    .Attr("accumulate", false)
    .InferShape(InferIndexPut)
    .InPir()
    .GradOp(Gradient::kLinear);

void InferPutAlongAxis(ShapeContext& ctx) {
  CheckIndexAlongAxis(ctx);
  CheckSameDType(ctx, "Input", "Value");
  ReadPutCombination(ctx);
  const Shape& index = ctx.Input("Index").shape();
  const Shape& value = ctx.Input("Value").shape();
  const auto fits = [](int64_t part, int64_t whole) { return whole == kUnknownSize || part <= whole; };
  SCULL_CHECK(std::ranges::equal(index, value, fits), "Value {} must cover Index {}", value, index);
  ctx.SetOutput("Result", ctx.Input("Input").type());
}

void MakePutAlongAxisGrad(GradContext& ctx) {
  const Value input = ctx["Input"];
  const Value index = ctx["Index"];
  const Value value =
      ctx.Call("crop", {{"X", ctx["Value"]}, {"Y", index}, {"Offsets", FullLike(ShapeOf(index), 0)}});
  const Value out = ctx.Result("Result");
  const auto take = [&](Value from) { return ctx.CallAlike("take_along_axis", {{"Input", from}}); };
  const auto count = [&](Value marks) { return AddAlongAxis(input, index, marks, ctx.Int("Axis")); };
  const auto equals = [&](Value a, Value b) { return Cast(Apply("equal", a, b), input.dtype()); };
  const std::string& reduce = ctx.String("Reduce");
  // How much each element of Input, and each value, weighs in the result.
  Value own = ctx.Bool("Include_self") && reduce != "assign" ? FullLike(input, 1)
                                                             : -Apply("sign", count(FullLike(value, 1))) + 1;
  Value put = FullLike(value, 1);
  Value grad = ctx.Grad("Result");
  if (reduce == "assign") {
    const Value numbers = Apply("cumsum", put, {{"axis", ctx.Attr("Axis")}});
    put = equals(take(ctx.CallAlike("put_along_axis", {{"Value", numbers}})), numbers);
  } else if (reduce.starts_with("mul")) {
    const auto product = [&](Value x, Value factors) {
      return ctx.CallAlike("put_along_axis", {{"Input", x}, {"Value", factors}});
    };
    const Value zeros = equals(value, FullLike(value, 0));
    put = take(product(input, value + zeros)) / (value + zeros) * equals(take(count(zeros)), zeros);
    own = own * product(FullLike(input, 1), value);
  } else if (reduce != "add") {
    if (reduce != "mean") {
      own = own * equals(input, out);
      put = equals(value, take(out));
    }
    grad = grad / (own + count(put));
  }
  ctx.AddGrad("Input", grad * own);
  ctx.AddGrad("Value", PadAs(take(grad) * put, ctx["Value"], FullLike(ShapeOf(index), 0)));
}

SCULL_REGISTER_OP(put_along_axis)
    .Doc(
        "Input, with the elements of Value put where take_along_axis would take from. Reduce tells how those "
        "for one place combine: `assign` keeps the last, and `add`, `mul`, `multiply`, `mean`, `amax` and "
        "`amin` also take in Input's own element if Include_self. A mean of integers is rounded towards "
        "zero, or down if floors_mean, as in Paddle 3. Value may be larger than Index.")
    .Input("Input")
    .Input("Index", kNoGradient)
    .Input("Value")
    .Output("Result")
    .RequiredAttr("Axis", AttrType::kInt)
    .Attr("Reduce", "assign")
    .Attr("Include_self", true)
    .Attr("floors_mean", false)
    .InferShape(InferPutAlongAxis)
    .InPir({.renamed = {{"axis", "Axis"}, {"reduce", "Reduce"}, {"include_self", "Include_self"}},
            .implied = {{"floors_mean", true}}})
    .GradMaker(MakePutAlongAxisGrad);

void InferIndexAdd(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Shape index{ReadIndexList(ctx, "Index").Count()};
  CheckType(ctx, "AddValue", {x.dtype(), WithAxisReplaced(x.shape(), ctx.Int("axis"), index)});
  InferLikeX(ctx);
}

SCULL_REGISTER_OP(index_add)
    .Doc("X, with AddValue added to the slices that index_select would take along `axis`.")
    .Input("X")
    .Input("Index", kNoGradient)
    .Input("AddValue")
    .Output("Out")
    .Attr("axis", 0)
    .InferShape(InferIndexAdd)
    .GradMaker([](GradContext& g) {
      g.AddGrad("X", g.Grad("Out"));
      g.AddGrad("AddValue", g.CallAlike("index_select", {{"X", g.Grad("Out")}}, {{"dim", g.Attr("axis")}}));
    })
    .InPir();

}  // namespace
}  // namespace scull::operators
