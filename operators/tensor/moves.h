#pragma once

#include "operators/shape_rules.h"
#include "scull/grad_context.h"
#include "scull/op_schema.h"

// What ops share whose result consists of the elements of one input.
namespace scull::operators {

struct MoveSlots {
  Name input;
  Name output;
};

inline constexpr MoveSlots kFromX{"X", "Out"};
inline constexpr MoveSlots kFromInput{"Input", "Out"};

using ResultTypeRule = TensorType (*)(const ShapeContext&);

template <ResultTypeRule kResult, const MoveSlots& kSlots = kFromX>
void DeclareMove(OpSchema& schema) {
  schema.Input(kSlots.input.text())
      .Output(kSlots.output.text())
      .Is(kMovesOnly)
      .InferShape([](ShapeContext& ctx) { ctx.SetOutput(kSlots.output, kResult(ctx)); });
}

template <ResultTypeRule kResult, const MoveSlots& kSlots = kFromX>
void DeclareMoveAndGrad(OpSchema& schema) {
  schema.With(DeclareMove<kResult, kSlots>).GradOp(Gradient::kLinear);
}

inline std::string ForwardType(const GradContext& ctx) {
  return ctx.type().substr(0, ctx.type().rfind("_grad"));
}

// For a grad op that Paddle does not give X, and which works out X's type from that of Out@GRAD.
template <ResultTypeRule kInputType>
void DeclareInverseMove(OpSchema& schema) {
  schema.Input("Out@GRAD")
      .Output("X@GRAD")
      .Is(kMovesOnly)
      .InferShape([](ShapeContext& ctx) { ctx.SetOutput("X@GRAD", kInputType(ctx)); })
      .GradMaker([](GradContext& ctx) {
        ctx.Append(ForwardType(ctx), {{"X", ctx.OutputGrad("X@GRAD")}}, {{"Out", ctx.InputGrad("Out@GRAD")}});
      });
}

inline int64_t MultiplySizes(int64_t a, int64_t b) { return Shape{a, b}.Count(); }

inline void CheckOutputCount(const ShapeContext& ctx, Name slot, int64_t count) {
  SCULL_CHECK(Agree(static_cast<int64_t>(ctx.CountOutputs(slot)), count),
              "{} must have {} entries, but has {}", slot.text(), count, ctx.CountOutputs(slot));
}

}  // namespace scull::operators
