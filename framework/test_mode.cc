#include "framework/registry.h"
#include "scull/transforms.h"

namespace scull {

Program InTestMode(Program program) {
  for (Block& block : program.blocks) {
    for (Op& op : block.ops) {
      const internal::OpInfo* info = internal::FindOp(op.type);
      if (info == nullptr) continue;
      if (Declares(info->attrs, "is_test") || op.attrs.contains("is_test"))
        op.attrs.insert_or_assign("is_test", true);
      if (Declares(info->attrs, "trainable_statistics"))
        op.attrs.insert_or_assign("trainable_statistics", false);
    }
  }
  return program;
}

}  // namespace scull
