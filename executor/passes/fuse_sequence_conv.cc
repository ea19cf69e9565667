// A sequence_conv takes over the bias and the relu that follow it.
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

// Only an addition that cannot fail may disappear.
bool AddsBias(const Node& conv, const Node& add) {
  const Tensor* filter = conv.Input("Filter")->constant.get();
  const Tensor* bias = add.Input("Y")->constant.get();
  const int64_t axis = add.Int("axis");
  return filter != nullptr && bias != nullptr && filter->rank() == 2 &&
         bias->shape() == Shape{filter->shape()[1]} && bias->dtype() == filter->dtype() &&
         (axis == 1 || axis == -1);
}

void FuseFollowers(Rewriter& conv) {
  if (!conv.Is("sequence_conv") && !conv.Is("private_sequence_conv")) return;
  Value result = conv.node().result();
  // The op of this type that alone reads the result so far, as its X.
  const auto find_follower = [&](std::string_view type) {
    Node* reader = OnlyReader(result);
    return reader != nullptr && reader->type() == type && reader->Input("X") == result ? reader : nullptr;
  };
  Value bias;
  if (const Node* add = find_follower("elementwise_add"); add != nullptr && AddsBias(conv.node(), *add)) {
    bias = add->Input("Y");
    result = add->result();
  }
  const Node* relu = find_follower("relu");
  if (relu == nullptr && !bias) return;
  conv.graph().Replace(
      relu != nullptr ? relu->result() : result,
      conv.CallAlike("private_sequence_conv", {{"Bias", bias}}, {{"@relu", relu != nullptr}}));
}

const PassRegistration kPass = Pass{.name = "fuse_sequence_conv",
                                    .stage = Stage::kFuse,

                                    .rule = FuseFollowers};

}  // namespace
}  // namespace scull::internal
