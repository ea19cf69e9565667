// One step of a recurrence, for programs that loop over the steps themselves.
#include <array>

#include "operators/named_activation.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

std::vector<Value> SplitColumns(Builder& b, Value x, int count) {
  return b.CallFor(std::vector<std::string_view>(count, "Out"), "split", {{"X", x}},
                   {{"axis", 1}, {"num", count}});
}

Value ActivateByCode(const Builder& b, const char* attribute, Value x) {
  constexpr std::array kNames{"identity", "sigmoid", "tanh", "relu"};
  const int64_t code = b.Int(attribute);
  SCULL_CHECK(code >= 0 && code < std::ssize(kNames), "{} must be from 0 to 3, but is {}", attribute, code);
  return Activate(kNames[code], x);
}

void LowerGruUnit(Builder& b) {
  const Value previous = b["HiddenPrev"];
  const Value matrix_shape = Concat({SizeOf(b["Weight"], 0), Sizes(b, {-1})});
  const auto times_thirds = [&](Value x, int64_t begin, int64_t end) {
    return Apply("matmul_v2", x, Reshape(Slice(Reshape(b["Weight"], {3, -1}), 0, begin, end), matrix_shape));
  };
  const std::vector<Value> given = SplitColumns(b, PlusOptional(b["Input"], b["Bias"]), 3);
  const std::vector<Value> recurrent = SplitColumns(b, times_thirds(previous, 0, 2), 2);
  const Value update = ActivateByCode(b, "gate_activation", recurrent[0] + given[0]);
  const Value reset = ActivateByCode(b, "gate_activation", recurrent[1] + given[1]);
  const Value kept = reset * previous;
  const Value candidate = ActivateByCode(b, "activation", times_thirds(kept, 2, 3) + given[2]);
  b.Set("Gate", Concat({update, reset, candidate}, 1));
  b.Set("ResetHiddenPrev", kept);
  b.Set("Hidden", b.Bool("origin_mode") ? update * (previous - candidate) + candidate
                                        : update * (candidate - previous) + previous);
}

void LowerLstmUnit(Builder& b) {
  const std::vector<Value> gates = SplitColumns(b, b["X"], 4);
  const Value cell = Apply("sigmoid", gates[1] + b.Float("forget_bias")) * b["C_prev"] +
                     Apply("sigmoid", gates[0]) * Apply("tanh", gates[3]);
  b.Set("C", cell);
  b.Set("H", Apply("sigmoid", gates[2]) * Apply("tanh", cell));
}

SCULL_REGISTER_OP(gru_unit)
    .Doc(
        "One step of gru from the state HiddenPrev. The activations are 0 for identity, 1 for sigmoid, 2 for "
        "tanh and 3 for relu. Gate has the two gates and the candidate.")
    .Input("Input")
    .Input("HiddenPrev")
    .Input("Weight")
    .Input("Bias", kOptional)
    .Output("Hidden")
    .Output("Gate", kOptional)
    .Output("ResetHiddenPrev", kOptional)
    .Attr("activation", 2)
    .Attr("gate_activation", 1)
    .Attr("origin_mode", false)
    .LowersTo(LowerGruUnit)
    .InPir({.results = {"Gate", "ResetHiddenPrev", "Hidden"}});

SCULL_REGISTER_OP(lstm_unit)
    .Doc(
        "One step of an LSTM from the cell state C_prev. The columns of X are already projected onto the "
        "input, "
        "forget and output gates and the candidate. forget_bias is added to the second.")
    .Input("X")
    .Input("C_prev")
    .Output("C")
    .Output("H")
    .Attr("forget_bias", 0.0F)
    .LowersTo(LowerLstmUnit);

}  // namespace
}  // namespace scull::operators
