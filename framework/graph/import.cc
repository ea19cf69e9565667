#include "framework/graph/import.h"

#include <deque>
#include <unordered_map>
#include <utility>

#include "framework/assertions.h"
#include "framework/blocks.h"
#include "framework/buffer.h"
#include "framework/checked_op.h"
#include "framework/messages.h"
#include "framework/registry.h"
#include "framework/tensor_array.h"

namespace scull::internal {
namespace {

const OpInfo& Opaque() {
  static const OpInfo info = [] {
    OpInfo opaque;
    opaque.type = "private_opaque";
    opaque.inputs = {{"X", kList | kOptional}};
    opaque.outputs = {{"Out", kList | kOptional}};
    return opaque;
  }();
  return info;
}

// Follows the assignments of a program, and so knows each variable's latest value.
class Importer {
 public:
  Importer(const Program& program, Graph& graph, const ImportOptions& options)
      : program_(program), graph_(graph), options_(options), access_(program) {
    variables_.reserve(program.blocks[0].vars.size());
    // Paddle declares a parameter in the block that uses it.
    for (const Block& block : program.blocks) {
      for (const auto& [name, var] : block.vars) {
        if (&block == &program.blocks[0] || var.is_parameter || var.type.is_array)
          variables_.try_emplace(name, Variable{&var});
        has_arrays_ |= var.type.is_array;
      }
    }
    if (options.parameters == nullptr) return;
    for (auto& [name, tensor] : *options.parameters) variables_[name].stored = &tensor;
  }

  void Run(std::span<const size_t> positions) {
    Region& root = graph_.root();
    for (const std::string& name : program_.feeds) {
      root.parameters.push_back(Read(name));
      root.parameters.back()->constant.reset();
    }
    for (const size_t position : positions) {
      const Op& op = program_.blocks[0].ops[position];
      Origin origin{op.type, static_cast<int64_t>(position)};
      const bool is_opaque = options_.is_opaque && options_.is_opaque(position);
      is_opaque ? AddOpaque(op, std::move(origin)) : Add(op, std::move(origin), root);
    }
    Graph::SetResults(root, ReadAll(program_.fetches));
  }

 private:
  struct Variable {
    const Var* declared = nullptr;
    Tensor* stored = nullptr;
    Value latest{};
  };

  Value NewValue(std::string_view name, const Var* var) {
    const Value value = graph_.NewValue();
    value->variable = name;
    value->stop_gradient = var != nullptr && var->stop_gradient;
    const auto sign =
        std::find_if(name.rbegin(), name.rend(), [](char letter) { return letter < '0' || letter > '9'; });
    value->is_renamed = sign != name.rbegin() && sign != name.rend() && *sign == '@' &&
                        variables_[{name.begin(), sign.base() - 1}].declared != nullptr;
    return value;
  }

  // A variable that nothing has assigned is a parameter, an empty array, or else a fault, which matters only
  // if it is needed.
  Value Read(std::string_view name) {
    auto& [var, stored, value] = variables_[name];
    if (value) return value;
    value = NewValue(name, var);
    if (var == nullptr) return value;
    value->type = var->type;
    value->is_parameter = var->is_parameter;
    if (var->type.is_array) value->constant = std::make_unique<Tensor>(EmptyArray(var->type.dtype));
    if (var->is_parameter && stored != nullptr && stored->type().known())
      value->constant = std::make_unique<Tensor>(std::move(*stored));
    if (value->constant) value->type = value->constant->type();
    return value;
  }

  template <typename Names>
  std::vector<Value> ReadAll(const Names& names) {
    std::vector<Value> values;
    values.reserve(names.size());
    for (const std::string_view name : names) values.push_back(Read(name));
    return values;
  }

  Value ReadEarlier(std::string_view name) {
    const auto& [var, stored, latest] = variables_[name];
    const bool has_value = latest || (var != nullptr && (var->is_parameter || var->type.is_array));
    return has_value ? Read(name) : graph_.nothing();
  }

  // A variable's plain name stays with its feed or parameter if it has one, or else with its last value.
  Value Assign(std::string_view name, const Origin& origin) {
    auto& [var, stored, latest] = variables_[name];
    if (var != nullptr && var->is_parameter) Read(name);
    if (depth_ > 0) shadowed_.emplace_back(&latest, latest);
    const Value value = NewValue(name, var);
    if (depth_ > 0 || (latest && (latest->producer == nullptr || latest->assigned_by >= 0))) {
      value->assigned_by = origin.position;
    } else if (latest) {
      latest->assigned_by = latest->producer->origin.position;
    }
    return latest = value;
  }

  bool IsArray(const std::string& name) const {
    const auto found = variables_.find(name);
    return found != variables_.end() && found->second.declared != nullptr &&
           found->second.declared->type.is_array;
  }

  // Some ops, such as slice, mean something else for a tensor array.
  const Op& ForItsInputs(const Op& op) {
    if (!has_arrays_) return op;
    bool reads_array = false;
    ForEachVariable(op.inputs, [&](const std::string& name) { reads_array |= IsArray(name); });
    if (!reads_array) return op;
    const OpInfo* variant = FindOp(Format("{}{}_of_array", kPrivatePrefix, op.type));
    if (variant == nullptr) return op;
    return variants_.emplace_back(Op{variant->type, op.inputs, op.outputs, op.attrs});
  }

  void Add(const Op& written, Origin origin, Region& region) {
    origin.number = node_count_++;
    const Op& op = ForItsInputs(written);
    const CheckedOp checked = Concerning(origin, [&] { return CheckOp(op); });
    origin.name = &op == &written ? checked.type() : GetOp(written.type).type;  // Which outlive the program.
    if (RunsBlock(op)) return AddWithBody(op, checked, origin, region);
    Operation<Value> node = checked.Map(
        [&](const SlotInfo&, const std::string* name) { return Read(*name); },
        [&](const SlotInfo&, const std::string* name) { return name ? Assign(*name, origin) : Value(); });
    Graph::Insert(std::move(node), std::move(origin), region.yield()).is_check =
        Asserts(op, program_, access_);
  }

  std::vector<std::string_view> ListWrites(const Op& op) const {
    std::vector<std::string_view> writes(access_.Of(op).writes.begin(), access_.Of(op).writes.end());
    if (!IsLoop(op.type)) return writes;
    const auto condition = std::ranges::find(writes, BlockAccess::ConditionOf(op));
    SCULL_CHECK(condition != writes.end(),
                "a while op's block never assigns its condition '{}', so it would not end",
                BlockAccess::ConditionOf(op));
    std::rotate(writes.begin(), condition, condition + 1);
    return writes;
  }

  void AddWithBody(const Op& op, const CheckedOp& checked, const Origin& origin, Region& region) {
    const std::vector<std::string_view> writes = ListWrites(op);
    Operation<Value> call{.info = checked.info, .attrs = checked.attrs};
    call.inputs.Add(Read(BlockAccess::ConditionOf(op)));
    call.inputs.EndSlot();
    const std::set<std::string>& reads = access_.Of(op).reads;
    for (const std::string_view name : writes)
      call.inputs.Add(reads.contains(std::string(name)) ? Read(name) : ReadEarlier(name));
    call.inputs.EndSlot();
    Node& node = Graph::Insert(std::move(call), origin, region.yield());
    node.is_check = Asserts(op, program_, access_);
    Region& body = Graph::AddBody(node);

    const size_t outer_shadowed = shadowed_.size();
    ++depth_;
    for (size_t i = 0; i < writes.size() && IsLoop(op.type); ++i)
      body.parameters.push_back(Assign(writes[i], origin));
    const size_t block = access_.BlockOf(op);
    for (const size_t position : access_.FindNeededOps(block, writes)) {
      const Op& inner = program_.blocks[block].ops[position];
      Add(inner, {inner.type, static_cast<int64_t>(position), -1, ToString(origin) + ": "}, body);
    }
    Graph::SetResults(body, ReadAll(writes));
    --depth_;
    for (; shadowed_.size() > outer_shadowed; shadowed_.pop_back())
      *shadowed_.back().first = shadowed_.back().second;

    for (const std::string_view name : writes) {
      const Value output = Assign(name, origin);
      output->producer = &node;
      node.outputs.Add(output);
    }
    while (node.outputs.size() < node.info->outputs.size()) node.outputs.EndSlot();
  }

  void AddOpaque(const Op& op, Origin origin) {
    Operation<Value> opaque{&Opaque()};
    ForEachVariable(op.inputs, [&](const std::string& name) { opaque.inputs.Add(Read(name)); });
    opaque.inputs.EndSlot();
    ForEachVariable(op.outputs, [&](const std::string& name) {
      const Value output = Assign(name, origin);
      if (const Var* var = variables_[name].declared) output->type = var->type;
      opaque.outputs.Add(output);
    });
    opaque.outputs.EndSlot();
    Graph::Insert(std::move(opaque), std::move(origin), graph_.root().yield());
  }

  const Program& program_;
  Graph& graph_;
  const ImportOptions& options_;
  const BlockAccess access_;
  std::pmr::monotonic_buffer_resource memory_{MappedMemory()};
  // Its keys view the strings of the program, its parameters, `access_` or `variants_`.
  std::pmr::unordered_map<std::string_view, Variable> variables_{&memory_};
  std::vector<std::pair<Value*, Value>> shadowed_;  // What the open bodies have replaced in `variables_`.
  std::deque<Op> variants_;
  bool has_arrays_ = false;
  int depth_ = 0;
  int64_t node_count_ = 0;
};

}  // namespace

void Import(const Program& program, std::span<const size_t> positions, Graph& graph,
            const ImportOptions& options) {
  Importer(program, graph, options).Run(positions);
}

bool IsOpaque(const Node& node) { return node.info == &Opaque(); }

}  // namespace scull::internal
