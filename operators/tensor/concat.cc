#include "operators/tensor/moves.h"
#include "operators/tensor/slicing.h"

namespace scull::operators {
namespace {

using Inputs = std::span<const Tensor* const>;

void DeclareAxis(OpSchema& schema) { schema.Attr("axis", 0).OverriddenBy("AxisTensor"); }

Shape JoinShapes(Inputs inputs, int axis) {
  Shape joined = inputs[0]->shape();
  for (size_t i = 1; i < inputs.size(); ++i) {
    const Shape& shape = inputs[i]->shape();
    for (int other = 0; other < joined.rank(); ++other) {
      if (other == axis) continue;
      SCULL_CHECK(Agree(joined[other], shape[other]),
                  "the inputs must agree off axis {}, but X[{}] has shape {} where those before it have size "
                  "{} on axis {}",
                  axis, i, shape, joined[other], other);
      joined[other] = std::max(joined[other], shape[other]);
    }
    if (joined[axis] == kUnknownSize || shape[axis] == kUnknownSize) {
      joined[axis] = kUnknownSize;
    } else {
      SCULL_CHECK(!__builtin_add_overflow(joined[axis], shape[axis], &joined[axis]),
                  "the joined size overflows");
    }
  }
  return joined;
}

// Along the rows, the inputs' sequences follow one another.
Lod AppendLods(Inputs inputs, bool is_run_time) {
  if (std::ranges::any_of(inputs, [](const Tensor* input) { return input->lod().empty(); })) return {};
  const int level_count = inputs[0]->lod().levels();
  if (!is_run_time) return Lod::Unknown(level_count);
  std::vector<Lod::Offsets> levels(level_count, {0});
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Lod& lod = inputs[i]->lod();
    SCULL_CHECK(lod.levels() == level_count,
                "on axis 0 the LoDs must have equally many levels, but X[0] has {} and X[{}] has {}",
                level_count, i, lod.levels());
    for (int level = 0; level < level_count; ++level) {
      const int64_t base = levels[level].back();
      for (size_t at = 1; at < lod[level].size(); ++at) levels[level].push_back(base + lod[level][at]);
    }
  }
  return Lod(std::move(levels));
}

// Without the LoD.
TensorType ResultType(const ShapeContext& ctx) {
  const Inputs inputs = ctx.Inputs("X");
  const Tensor& first = *inputs[0];
  SCULL_CHECK(first.rank() >= 1, "the inputs must have an axis to join along, but X[0] has rank 0");
  for (size_t i = 1; i < inputs.size(); ++i) {
    SCULL_CHECK(inputs[i]->dtype() == first.dtype() && inputs[i]->rank() == first.rank(),
                "the inputs must have one dtype and rank, but X[0] is {} and X[{}] is {}", first.type(), i,
                inputs[i]->type());
  }
  if (!ctx.IsKnown("axis")) return {first.dtype(), Shape::Filled(first.rank(), kUnknownSize)};
  return {first.dtype(), JoinShapes(inputs, first.shape().ResolveAxis(ctx.Int("axis")))};
}

void Infer(ShapeContext& ctx) {
  TensorType result = ResultType(ctx);
  const bool joins_rows = ctx.IsKnown("axis") && result.shape.ResolveAxis(ctx.Int("axis")) == 0;
  result.lod = joins_rows ? AppendLods(ctx.Inputs("X"), ctx.is_run_time()) : ctx.Input("X").lod();
  ctx.SetOutput("Out", std::move(result));
}

SCULL_REGISTER_OP(concat)
    .Doc(
        "Joins tensors along one axis. On axis 0 their LoDs are appended, if all have one. On any other, Out "
        "shares the first input's LoD.")
    .Input("X", kList)
    .Output("Out")
    .With(DeclareAxis)
    .IgnoredAttrs({"num", "sections"})  // The gradient of split passes them on.
    .InferShape(Infer)
    .GradOp(Gradient::kLinear,
            [](OpSchema& grad) {
              grad.Doc(
                      "The gradient of concat: cuts Out@GRAD into one slice for each input. @EMPTY@ skips a "
                      "slice.")
                  .Is(kMovesOnly);
            })
    .Is(kMovesOnly)
    .AxesAttr("axis")
    .InPir();

void CheckSections(const ShapeContext& ctx, int64_t total) {
  const std::span<const int64_t> sections = ctx.Ints("sections");
  if (sections.empty()) {
    const int64_t count = ctx.Int("num");
    SCULL_CHECK(count > 0, "without sections, num must be positive, but is {}", count);
    SCULL_CHECK(total == kUnknownSize || total % count == 0,
                "a size of {} does not split into {} equal parts", total, count);
    return CheckOutputCount(ctx, "Out", count);
  }
  CheckOutputCount(ctx, "Out", std::ssize(sections));
  int64_t sum = 0;
  bool is_open = false;
  for (const int64_t section : sections) {
    SCULL_CHECK(section >= 0 || (section == -1 && !is_open),
                "sections may have one -1, and no other negative entry");
    is_open |= section == -1;
    SCULL_CHECK(!__builtin_add_overflow(sum, std::max<int64_t>(section, 0), &sum),
                "the sections' sum overflows");
  }
  SCULL_CHECK(Agree(sum, total) || (is_open && sum < total),
              "the sections add up to {}, but the axis has size {}", sum, total);
}

void InferSplit(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const size_t count = ctx.CountOutputs("Out");
  if (!ctx.IsKnown("axis")) {
    for (size_t i = 0; i < count; ++i)
      ctx.SetOutput("Out", i, {x.dtype(), Shape::Filled(x.rank(), kUnknownSize), x.lod()});
    return;
  }
  const int axis = x.shape().ResolveAxis(ctx.Int("axis"));
  const int64_t total = x.shape()[axis];
  const bool is_known = ctx.IsKnown("sections");
  if (is_known) CheckSections(ctx, total);
  TensorType piece{x.dtype(), x.shape(), axis == 0 ? Lod() : x.lod()};
  for (size_t i = 0; i < count; ++i) {
    piece.shape[axis] = is_known ? SizeOfSection(ctx, i, total) : kUnknownSize;
    ctx.SetOutput("Out", i, piece);
  }
}

SCULL_REGISTER_OP(split)
    .Doc(
        "Cuts X along one axis into pieces of the sizes in `sections`, where one -1 stands for the rest, or "
        "else into `num` equal ones. Unless the axis is 0, they share X's LoD.")
    .Input("X")
    .Output("Out", kList | kOptional)
    .With(DeclareAxis)
    .Attr("sections", std::vector<int32_t>())
    .OverriddenBy("SectionsTensorList", kList)
    .Attr("num", 0)
    .InferShape(InferSplit)
    .GradMaker([](GradContext& ctx) {
      ctx.Append("concat", {{"X", ctx.OutputGrad("Out")}}, {{"Out", ctx.InputGrad("X")}});
    })
    .Is(kMovesOnly)
    .AxesAttr("axis")
    .InPir("split_with_num")
    .InPir({.operands = {"X", "sections", "axis"}});

}  // namespace
}  // namespace scull::operators
