#include "framework/elements.h"
#include "framework/messages.h"
#include "operators/control/control_rules.h"

namespace scull::operators {
namespace {

std::string SpellElements(const Tensor& tensor, int64_t most) {
  std::vector<std::string> elements;
  for (int64_t i = 0; IsReal(tensor.dtype()) && i < std::min(tensor.size(), most); ++i)
    elements.push_back(SpellNumber(ReadElement(tensor, i)));
  if (std::ssize(elements) < tensor.size()) elements.emplace_back("...");
  return Join(elements);
}

// The check is the shape rule's, so that it comes before those of the ops that the assertion protects.
void InferAssert(ShapeContext& ctx) {
  CheckCondition(ctx, "Cond");
  ctx.SetOutput("Out", ctx.Input("Cond").type());
  if (!ctx.is_run_time() || ReadElement(ctx.Input("Cond"), 0) != 0) return;
  constexpr int64_t kMostElements = 100;
  const int64_t most =
      ctx.Int("summarize") < 0 ? kMostElements : std::min(ctx.Int("summarize"), kMostElements);
  std::string data;
  for (const Tensor* tensor : ctx.Inputs("Data")) data += Format("; data [{}]", SpellElements(*tensor, most));
  Fail("the program's assertion does not hold{}", data);
}

SCULL_REGISTER_OP(assert)
    .Doc(
        "Fails the run unless Cond is true, whichever variables are fetched. The message shows the first "
        "`summarize` elements of each tensor in Data, and at most 100. Out, which Paddle lacks, is Cond.")
    .Input("Cond", kReadByShapeRule | kNoGradient)
    .Input("Data", kList | kOptional | kReadByShapeRule | kNoGradient)
    .Output("Out", kOptional | kNoGradient)
    .Attr("summarize", int64_t{-1})
    .InferShape(InferAssert);

SCULL_REGISTER_OP(print)
    .Doc("A copy of In. Nothing is printed; fetch the variable to see it.")
    .Input("In")
    .Output("Out")
    .IgnoredAttrs({"first_n", "message", "summarize", "print_tensor_name", "print_tensor_type",
                   "print_tensor_shape", "print_tensor_layout", "print_tensor_lod", "print_phase",
                   "is_forward"})
    .LowersTo([](Builder& b) { b.Become("assign", {{"X", b["In"]}}); })
    .InPir();

}  // namespace
}  // namespace scull::operators
