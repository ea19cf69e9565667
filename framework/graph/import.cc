#include "framework/graph/import.h"

#include <unordered_map>
#include <utility>

#include "framework/blocks.h"
#include "framework/checked_op.h"
#include "framework/text.h"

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
    latest_.reserve(program.blocks[0].vars.size());
    // Paddle declares a parameter in the block that uses it.
    for (const Block& block : std::span(program.blocks).subspan(1)) {
      for (const auto& [name, var] : block.vars) {
        if (var.is_parameter) inner_parameters_.emplace(name, &var);
      }
    }
  }

  void Run(std::span<const size_t> positions) {
    Region& root = graph_.root();
    for (const std::string& name : program_.feeds) {
      root.parameters.push_back(Read(name));
      root.parameters.back()->constant.reset();
    }
    for (const size_t position : positions) {
      const Op& op = program_.blocks[0].ops[position];
      Origin origin{NameOp(position, op.type), static_cast<int64_t>(position)};
      const bool is_opaque = options_.is_opaque && options_.is_opaque(position);
      is_opaque ? AddOpaque(op, std::move(origin)) : Add(op, std::move(origin), root);
    }
    Graph::SetResults(root, ReadAll(program_.fetches));
  }

 private:
  const Var* Declaration(std::string_view name) const {
    const auto& vars = program_.blocks[0].vars;
    if (const auto var = vars.find(name); var != vars.end()) return &var->second;
    const auto parameter = inner_parameters_.find(name);
    return parameter == inner_parameters_.end() ? nullptr : parameter->second;
  }

  Value NewValue(std::string_view name, const Var* var) {
    const Value value = graph_.NewValue();
    value->variable = name;
    value->stop_gradient = var != nullptr && var->stop_gradient;
    const size_t sign = name.find_last_not_of("0123456789");
    value->is_renamed =
        sign < name.size() - 1 && name[sign] == '@' && Declaration(name.substr(0, sign)) != nullptr;
    return value;
  }

  // A variable that nothing has assigned is a parameter, or else a fault, which matters only if it is needed.
  Value Read(std::string_view name) {
    Value& value = latest_[name];
    if (value) return value;
    const Var* var = Declaration(name);
    value = NewValue(name, var);
    if (var == nullptr) return value;
    value->type = var->type;
    value->is_parameter = var->is_parameter;
    if (!var->is_parameter || options_.parameters == nullptr) return value;
    if (auto stored = options_.parameters->extract(std::string(name));
        stored && stored.mapped().type().known()) {
      value->type = stored.mapped().type();
      value->constant = std::make_unique<Tensor>(std::move(stored.mapped()));
    }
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
    const Var* var = Declaration(name);
    const auto found = latest_.find(name);
    const bool has_value = (found != latest_.end() && found->second) || (var != nullptr && var->is_parameter);
    return has_value ? Read(name) : graph_.nothing();
  }

  // A variable's plain name stays with its feed or parameter if it has one, or else with its last value.
  Value Assign(std::string_view name, const Origin& origin) {
    const Var* var = Declaration(name);
    if (var != nullptr && var->is_parameter) Read(name);
    Value& latest = latest_[name];
    if (depth_ > 0) shadowed_.emplace_back(&latest, latest);
    const Value value = NewValue(name, var);
    if (depth_ > 0 || (latest && (latest->producer == nullptr || latest->assigned_by >= 0))) {
      value->assigned_by = origin.position;
    } else if (latest) {
      latest->assigned_by = latest->producer->origin.position;
    }
    return latest = value;
  }

  void Add(const Op& op, Origin origin, Region& region) {
    origin.number = node_count_++;
    const CheckedOp checked = Concerning(origin.text, [&] { return CheckOp(op); });
    if (RunsBlock(op)) return AddWithBody(op, checked, origin, region);
    Operation<Value> node = checked.Map(
        [&](const SlotInfo&, const std::string* name) { return Read(*name); },
        [&](const SlotInfo&, const std::string* name) { return name ? Assign(*name, origin) : Value(); });
    Graph::Insert(std::move(node), std::move(origin), region.yield());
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
    Region& body = Graph::AddBody(node);

    const size_t outer_shadowed = shadowed_.size();
    ++depth_;
    for (size_t i = 0; i < writes.size() && IsLoop(op.type); ++i)
      body.parameters.push_back(Assign(writes[i], origin));
    const size_t block = access_.BlockOf(op);
    for (const size_t position : access_.FindNeededOps(block, writes)) {
      const Op& inner = program_.blocks[block].ops[position];
      Add(inner, {origin.text + ": " + NameOp(position, inner.type), static_cast<int64_t>(position)}, body);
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
      if (const Var* var = Declaration(name)) output->type = var->type;
      opaque.outputs.Add(output);
    });
    opaque.outputs.EndSlot();
    Graph::Insert(std::move(opaque), std::move(origin), graph_.root().yield());
  }

  const Program& program_;
  Graph& graph_;
  const ImportOptions& options_;
  const BlockAccess access_;
  std::unordered_map<std::string_view, const Var*> inner_parameters_;
  std::unordered_map<std::string_view, Value>
      latest_;  // Its keys view the program's strings, or those of `access_`.
  std::vector<std::pair<Value*, Value>> shadowed_;  // What the open bodies have replaced in `latest_`.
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
