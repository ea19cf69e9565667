#include "framework/typed_op.h"

#include "framework/tensor_access.h"

namespace scull::internal {

TypedOp::TypedOp(const CheckedOp& op, const Block& block)
    : bound_(
          op,
          [&](const SlotInfo&, const std::string& name) {
            const auto var = block.vars.find(name);
            SCULL_CHECK(var != block.vars.end(), "the program has no variable '{}'", name);
            return &tensors_.emplace_front(TensorAccess::WithoutMemory(var->second.type));
          },
          [&](const SlotInfo&, const std::string&) { return &tensors_.emplace_front(); }) {}

}  // namespace scull::internal
