#include "scull/program_builder.h"

#include "framework/checked_op.h"
#include "framework/dataflow.h"
#include "framework/graph/program_types.h"
#include "framework/messages.h"
#include "framework/registry.h"

namespace scull {

void ProgramBuilder::Declare(const std::string& name, Var var) {
  SCULL_CHECK(model_.program.blocks[0].vars.emplace(name, std::move(var)).second,
              "the program already has a variable '{}'", name);
}

std::string ProgramBuilder::Feed(const std::string& name, DType dtype, const Shape& shape, int lod_level) {
  SCULL_CHECK(std::ranges::all_of(shape, [](int64_t size) { return size >= kUnknownSize; }),
              "feed '{}' cannot have shape {}: a size is 0 or more, or -1 if unknown", name, shape);
  Declare(name, {{dtype, shape, Lod::Unknown(lod_level)}});
  model_.program.feeds.push_back(name);
  return name;
}

std::string ProgramBuilder::Parameter(const std::string& name, Tensor value) {
  // A serialized VarDesc with the field is_parameter set, which is how Paddle marks what is to be trained.
  constexpr char kTrainable[] = {5 << 3, 1, '\0'};
  Declare(name, {.type = internal::VarLike(value).type, .is_parameter = true, .uninterpreted = kTrainable});
  model_.parameters[name] = std::move(value);
  return name;
}

std::string ProgramBuilder::Call(const std::string& type, SlotMap inputs, AttributeMap attrs,
                                 const std::string& name) {
  const Block& block = model_.program.blocks[0];
  Op op{type, std::move(inputs), {}, std::move(attrs)};
  std::string first = name;
  // Paddle wants every output named, even those that nothing reads.
  for (const internal::SlotInfo& slot : internal::GetOp(type).outputs) {
    const std::string made_up =
        internal::UnusedName(block, Format("{}_{}.{}", type, block.ops.size(), slot.name));
    if (first.empty()) first = made_up;
    op.outputs.emplace(slot.name, std::vector{op.outputs.empty() ? first : made_up});
  }
  Append(std::move(op));
  return first;
}

void ProgramBuilder::Append(Op op) {
  Block& block = model_.program.blocks[0];
  Concerning(internal::NameOp(block.ops.size(), op.type), [&] {
    const internal::CheckedOp checked = internal::CheckOp(op);
    internal::ForEachVariable(op.outputs, [&](const std::string& name) {
      SCULL_CHECK(!block.vars.contains(name), "the program already has a variable '{}'", name);
    });
    for (auto& [name, value] : internal::DeclaredAttrs(*checked.info, checked.attrs))
      op.attrs.insert_or_assign(name, std::move(value));
    internal::DeclareOutputs(op, block);
  });
  block.ops.push_back(std::move(op));
}

void ProgramBuilder::Fetch(const std::string& name) {
  internal::CheckHasVariable(model_.program, name);
  model_.program.fetches.push_back(name);
}

const TensorType& ProgramBuilder::TypeOf(const std::string& name) const {
  internal::CheckHasVariable(model_.program, name);
  return model_.program.blocks[0].vars.at(name).type;
}

}  // namespace scull
