// A product of two computed operands, as in attention, reads them where they lie before they are transposed.
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

// The permutation of a transpose that computes the value. Empty if there is none.
std::vector<int64_t> OrderOf(Value value) {
  const Node* transpose = ProducerOf(value, "transpose2");
  if (transpose == nullptr || !value.type().known()) return {};
  std::vector<int64_t> order = transpose->Ints("axis");
  for (int64_t& axis : order) axis = value.shape().ResolveAxis(axis);
  return order;
}

bool SwapsLastTwo(std::span<const int64_t> order) {
  const auto rank = std::ssize(order);
  return rank >= 2 && order[rank - 2] == rank - 1 && order[rank - 1] == rank - 2 &&
         std::ranges::is_sorted(order.first(rank - 2));
}

struct Operand {
  Operand(Value given, bool is_given_transposed) : seen(given), is_transposed(is_given_transposed) {
    if (SwapsLastTwo(OrderOf(seen))) {
      seen = seen->producer->Input("X");
      is_transposed = !is_transposed;
    }
    const Node* reshape = ProducerOf(seen, "reshape2");
    source = reshape != nullptr ? reshape->Input("X") : seen;
    for (auto inner = OrderOf(source); !inner.empty(); inner = OrderOf(source)) {
      if (order.empty()) {
        order = inner;
      } else {
        for (int64_t& axis : order) axis = inner[axis];
      }
      source = source->producer->Input("X");
    }
    if (order.empty()) source = seen;
    is_simpler = source != given;
  }

  Value seen;    // For its shape.
  Value source;  // For its elements, which are those of `seen` once its axes are put in this order.
  std::vector<int64_t> order;
  bool is_transposed;
  bool is_simpler;
};

void FuseTransposes(Rewriter& op) {
  const bool is_old = op.Is("matmul");
  if (!op.Is("matmul_v2") && !(is_old && op.Float("alpha") == 1)) return;
  const auto is_stack = [](Value value) {
    return value.dtype() == DType::kFloat32 && value.rank() >= 3 && value.type().lod.empty();
  };
  if (!is_stack(op["X"]) || !is_stack(op["Y"])) return;
  const auto flags = is_old ? std::array{"transpose_X", "transpose_Y"} : std::array{"trans_x", "trans_y"};
  const Operand x(op["X"], op.Bool(flags[0]));
  const Operand y(op["Y"], op.Bool(flags[1]));
  if (!x.is_simpler && !y.is_simpler) return;
  op.Become("private_strided_" + op.type(),
            {{"X", x.seen}, {"Y", y.seen}, {"XSource", x.source}, {"YSource", y.source}},
            {{flags[0], x.is_transposed},
             {flags[1], y.is_transposed},
             {"@x_order", x.order},
             {"@y_order", y.order}});
}

const PassRegistration kPass =
    Pass{.name = "fuse_transposes", .stage = Stage::kEpilogues, .rule = FuseTransposes};

}  // namespace
}  // namespace scull::internal
