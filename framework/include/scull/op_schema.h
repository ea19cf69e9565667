#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "scull/attribute.h"
#include "scull/builder.h"
#include "scull/grad_context.h"
#include "scull/op_context.h"

namespace scull {

namespace internal {
struct OpInfo;
}  // namespace internal

// Combine with |. Without any, a slot holds exactly one variable.
enum SlotTraits : uint8_t {
  kOptional = 1,          // An input that may be absent, or an output that is only computed if it is wanted.
  kList = 2,              // Several variables.
  kNoGradient = 4,        // No gradient flows through it.
  kNoNeedBuffer = 8,      // The op reads this input's type only, so its elements may be gone.
  kReadByShapeRule = 16,  // The shape rule reads this input's elements at run time.
  kSizedByKernel = 32,    // This output's size depends on the data. See KernelContext::SizeOutput.
  kArray = 64,            // This input is a tensor array.
};

// What is true of an op, which lets the planner treat it like its kind. Combine with |.
enum OpTraits : uint8_t {
  // The first input, or each of a list, has the first output's shape. An element of the result depends only
  // on those in the same place, and not on where that is.
  kPointwise = 1,
  kBroadcasts = 2,  // The same for the inputs X and Y, once they are broadcast as elementwise_add's are.
  kView = 4,        // The first output holds the first input's bytes, in the same order.
  kMovesOnly = 8,   // It copies elements or fills them in, and does no arithmetic. Every view does.
  kRandom = 16,     // It may draw random numbers.
  kHasTrainingMode = 32,  // Its attribute is_test changes its result.
};

using ShapeRule = void (*)(ShapeContext&);
using GradMakerFunction = void (*)(GradContext&);
using Lowering = void (*)(Builder&);
// How many products of two numbers an op adds up, given its first output.
using CostRule = double (*)(const OpContext&, const Tensor& result);

// What a grad op computes its results from, beside the gradient that arrives.
enum class Gradient : uint8_t {
  kLinear,    // The op is linear in its inputs together, so their types suffice. This also gives the second
              // order.
  kBilinear,  // It is linear in each of two inputs, which also gives the second order.
  kFromInputs,
  kFromResult,  // From the inputs and the first output.
};

// How Paddle 3's JSON writes an op, as far as that differs from its schema.
struct PirSpelling {
  std::string_view name{};
  // By position: an input, an attribute, or "" for one that is not needed. By default the inputs, and then
  // the attributes that a tensor may override.
  std::vector<std::string_view> operands{};
  std::vector<std::string_view> results{};  // By default the outputs.
  std::vector<std::pair<std::string_view, std::string_view>>
      renamed{};           // Attributes. One renamed to "" is dropped.
  AttributeMap implied{};  // If the file has one of these too, it must agree.
  int overwrites = 0;  // The operand whose memory takes the result if the name ends in an underscore, or -1.
};

// An op's contract. See SCULL_REGISTER_OP.
class OpSchema {
 public:
  OpSchema(std::string_view type, const char* file, int line);

  OpSchema& Doc(std::string_view text);
  // The first input's dtype selects the kernel.
  OpSchema& Input(std::string_view slot, int traits = 0);
  OpSchema& Output(std::string_view slot, int traits = 0);
  // An input and the output that is its next value, as in an optimizer. In training, they share their memory.
  OpSchema& Updates(std::string_view input, std::string_view output);

  // The default's type is the one that Paddle expects in a file.
  OpSchema& Attr(std::string_view name, const Attribute& default_value);
  OpSchema& RequiredAttr(std::string_view name, AttrType type);
  // Adds an optional input that replaces the attribute declared last. With kList, it has one tensor for each
  // entry of a list. Of several such inputs, the first that is present wins.
  OpSchema& OverriddenBy(std::string_view slot, int traits = 0);
  // Attributes that cannot change the result.
  OpSchema& IgnoredAttrs(std::initializer_list<std::string_view> names);
  // An attribute that would change the result at any other value than this one. Those are refused.
  OpSchema& FixedAttr(std::string_view name, const Attribute& value);

  // Applies declarations that several ops share, such as the attributes of an op and of its gradient.
  OpSchema& With(void (*declare)(OpSchema&));

  OpSchema& Is(int traits);
  // The first input and the first output are images, and this attribute says "NCHW" or "NHWC".
  OpSchema& LayoutAttr(std::string_view name);
  // This attribute names the axes that the op works along. It treats the first input's other axes alike.
  OpSchema& AxesAttr(std::string_view name);
  // For a product. Other ops count as one operation for each element.
  OpSchema& Cost(CostRule rule);

  OpSchema& InferShape(ShapeRule rule);
  OpSchema& GradMaker(GradMakerFunction maker);
  // Also registers TYPE_grad, with this op's inputs and attributes, the first output's SLOT@GRAD as a further
  // input, and the inputs' as its outputs. This op's shape rule checks it. `declare` may add to its schema.
  OpSchema& GradOp(Gradient kind, void (*declare)(OpSchema&) = nullptr);
  // Defines the op by others. They run wherever it has no kernel for the device and the dtype, and give it
  // its types if it has no shape rule, and its gradient if it has no grad maker.
  OpSchema& LowersTo(Lowering lowering);
  // For another name of an op that is already registered: takes its schema, and runs as that op. Call it
  // first.
  OpSchema& SameAs(std::string_view type);
  // Lets JSON programs use the op. It may have several spellings, whose texts must be literals.
  OpSchema& InPir(PirSpelling spelling = {});
  OpSchema& InPir(const char* name) { return InPir({.name = name}); }

 private:
  friend class OpRegistration;

  std::shared_ptr<internal::OpInfo> info_;
};

class OpRegistration {
 public:
  OpRegistration(const OpSchema& schema);  // NOLINT(google-explicit-constructor): for the macro.
};

}  // namespace scull

// Defines an op, at namespace scope:
//
//   SCULL_REGISTER_OP(relu).Doc("max(X, 0).").Input("X").Output("Out").InferShape(InferRelu);
#define SCULL_REGISTER_OP(type) \
  static const ::scull::OpRegistration scull_op_##type = ::scull::OpSchema(#type, __FILE__, __LINE__)
