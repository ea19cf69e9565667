// For the sequence_convs that read it, a lookup fetches each distinct row once, and they share the work on
// it.
#include <algorithm>

#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

void ShareRows(Rewriter& lookup) {
  if (!lookup.Is("lookup_table") && !lookup.Is("lookup_table_v2")) return;
  const Value rows = lookup.node().result();
  std::vector<Node*> convs;
  for (const Use& use : rows->uses) {
    const Node& reader = *use.node;
    if (&reader == &reader.region->yield()) return;  // The rows are needed whole.
    if (reader.Is("sequence_conv") && reader.Input("X") == rows && reader.Input("Filter") != rows &&
        reader.Input("PaddingData") != rows && !reader.Bool("paddingTrainable")) {
      convs.push_back(use.node);
    }
  }
  if (convs.empty()) return;

  // Other readers, such as the gradients, keep the plain lookup.
  const std::vector<Value> distinct = lookup.CallFor({"Out", "Index"}, "private_" + lookup.type(),
                                                     {{"W", lookup["W"]}, {"Ids", lookup["Ids"]}},
                                                     {{"padding_idx", lookup.Int("padding_idx")}});
  for (Node* node : convs) {
    Rewriter conv(*node);
    conv.PostponeErrors();
    conv.Become("private_sequence_conv", {{"X", distinct[0]}, {"Index", distinct[1]}});
    conv.Commit();
  }
}

const PassRegistration kPass = Pass{.name = "share_repeated_rows",
                                    .stage = Stage::kSimplify,

                                    .rule = ShareRows};

}  // namespace
}  // namespace scull::internal
