#pragma once

#include "operators/shape_rules.h"

// What ops share whose result consists of the elements of one input. They are linear, so the gradient of
// their gradient is the op itself.
namespace scull::operators {

struct MoveSlots {
  Name input;
  Name output;
  Name input_grad;
  Name output_grad;
};

inline constexpr MoveSlots kFromX{"X", "Out", "X@GRAD", "Out@GRAD"};
inline constexpr MoveSlots kFromInput{"Input", "Out", "Input@GRAD", "Out@GRAD"};

using ResultTypeRule = TensorType (*)(const ShapeContext&);

inline std::string ForwardType(const GradContext& ctx) {
  return ctx.type().substr(0, ctx.type().rfind("_grad"));
}

inline void AppendForwardMove(GradContext& ctx, const MoveSlots& slots, AttributeMap attrs = {}) {
  SlotMap inputs{{slots.input.text(), ctx.OutputGrad(slots.input_grad.text())}};
  for (const char* choice : {"Index", "Mask"}) {
    if (!ctx.Input(choice).empty()) inputs[choice] = ctx.Input(choice);
  }
  ctx.Append(ForwardType(ctx), std::move(inputs),
             {{slots.output.text(), ctx.InputGrad(slots.output_grad.text())}}, std::move(attrs));
}

template <const MoveSlots& kSlots = kFromX>
void MakeMoveSecondOrder(GradContext& ctx) {
  AppendForwardMove(ctx, kSlots);
}

template <ResultTypeRule kResult, const MoveSlots& kSlots = kFromX>
void DeclareMove(OpSchema& schema) {
  schema.Input(kSlots.input.text())
      .Output(kSlots.output.text())
      .Is(kMovesOnly)
      .InferShape([](ShapeContext& ctx) { ctx.SetOutput(kSlots.output, kResult(ctx)); })
      .GradMaker(MakeGradFromSchema);
}

template <ResultTypeRule kResult, const MoveSlots& kSlots = kFromX>
void DeclareMoveGrad(OpSchema& schema) {
  schema.Input(kSlots.input.text(), kNoNeedBuffer)
      .Input(kSlots.output_grad.text())
      .Output(kSlots.input_grad.text())
      .InferShape([](ShapeContext& ctx) {
        CheckType(ctx, kSlots.output_grad, kResult(ctx));
        ctx.SetOutput(kSlots.input_grad, ctx.Input(kSlots.input).type());
      })
      .GradMaker(MakeMoveSecondOrder<kSlots>);
}

// For a grad op that is not given X, and works out X's type from that of Out@GRAD.
template <ResultTypeRule kInputType>
void DeclareInverseMove(OpSchema& schema) {
  schema.Input("Out@GRAD")
      .Output("X@GRAD")
      .Is(kMovesOnly)
      .InferShape([](ShapeContext& ctx) { ctx.SetOutput("X@GRAD", kInputType(ctx)); })
      .GradMaker(MakeMoveSecondOrder<>);
}

inline int64_t MultiplySizes(int64_t a, int64_t b) { return Shape{a, b}.Count(); }

inline void CheckOutputCount(const ShapeContext& ctx, Name slot, int64_t count) {
  SCULL_CHECK(Agree(static_cast<int64_t>(ctx.CountOutputs(slot)), count),
              "{} must have {} entries, but has {}", slot.text(), count, ctx.CountOutputs(slot));
}

}  // namespace scull::operators
