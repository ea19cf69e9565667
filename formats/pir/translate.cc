#include "formats/pir/translate.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "formats/parameter_marks.h"
#include "formats/pir/gradient_stops.h"
#include "formats/pir/graph.h"
#include "formats/pir/spelling.h"
#include "formats/pir/training_step.h"
#include "formats/program_desc.h"
#include "formats/py_layer.h"
#include "framework/gradients.h"
#include "framework/messages.h"

namespace scull::internal::pir {
namespace {

class Translator {
 public:
  Program Translate(const Region& graph) &&;

 private:
  // What is known of a value before its op is translated.
  struct Uses {
    int reads = 0;
    bool is_overwritten = false;
    std::string fetched_as;
  };

  void Survey(const Region& region);
  // Returns what the region yields.
  Symbols TranslateOps(const Region& region);
  void TranslateOp(const Operation& op);
  void DeclareGradients(const Operation& op);

  void Input(const Operation& op);
  void Fetch(const Operation& op);
  void Computation(const Operation& op);
  void Overwrite(ValueId operand, const Value& result);
  void KeepUntranslated(const Operation& op, const std::string& type, const std::vector<Symbols>& results);
  void Assert(const Operation& op);
  void Select(const Operation& op);
  Op Branch(const Region& region, const Symbols& results);
  void NameInitialValue(const Operation& op, std::string_view attribute);
  void If(const Operation& op);
  void PyLayer(const Operation& op);
  void While(const Operation& op);
  void RunBlock(Op op, const std::string& scope_slot);

  void Bind(ValueId id, Symbols symbols);
  const Symbols& Find(ValueId id) const;
  // The tensors of all operands, one after the other.
  Symbols Operands(const Operation& op) const;
  Symbols DeclareResult(const Operation& op, const Value& result);
  Symbols DeclareResults(const Operation& op);

  Emitter out_;
  std::unordered_map<ValueId, Uses> uses_;
  std::unordered_map<ValueId, Symbols> values_{{kOmitted, {}}};
  std::unordered_map<std::string, Symbol*> inputs_;
  std::unordered_set<const Symbol*> shared_;  // Those that stand for several values.
  std::multimap<int64_t, std::string> fetches_;
  std::unordered_set<ValueId> gradient_stops_;
  TrainingStep step_;
  bool is_startup_ = false;
};

template <typename T>
T AttrOf(const Operation& op, std::string_view name) {
  const auto found = op.attrs.find(name);
  SCULL_CHECK(found != op.attrs.end(), "attribute {} is missing", name);
  return std::get<T>(found->second.As(Attribute(T{}).type()).elements()[0]);
}

void CheckCount(size_t count, size_t expected, std::string_view what) {
  SCULL_CHECK(count == expected, "the number of its {} is {}, not {}", what, count, expected);
}

bool IsInput(const Operation& op) {
  return op.name == "builtin.parameter" || op.name == "pd_op.data" || op.name == "pd_op.feed";
}

std::string NameOf(const Operation& op, ValueId id) {
  std::string name = op.name.substr(op.name.find('.') + 1);
  if (!name.ends_with('_')) name += '_';
  return name + std::to_string(id);
}

struct Subject {
  const Operation& op;
  std::string operator()() const {
    return op.results.empty() ? op.name : Format("{}, which defines value {}", op.name, op.results[0].id);
  }
};

void Translator::Survey(const Region& region) {
  for (const Operation& op : region.ops) {
    for (const ValueId id : op.operands) ++uses_[id].reads;
    const int overwritten = FindOverwrittenOperand(op.name);
    if (overwritten >= 0 && overwritten < std::ssize(op.operands))
      uses_[op.operands[overwritten]].is_overwritten = true;
    if (IsInput(op)) out_.Reserve(Concerning(Subject{op}, [&] { return AttrOf<std::string>(op, "name"); }));
    for (const Region& inner : op.regions) Survey(inner);
  }
}

void Translator::Bind(ValueId id, Symbols symbols) {
  if (id == kOmitted) return;
  if (gradient_stops_.contains(id)) {
    for (const Symbol* symbol : symbols) {
      // A value that only passes a parameter on must not freeze it for its other readers.
      auto& vars = out_.program().blocks[symbol->block].vars;
      if (const auto var = vars.find(symbol->name); var != vars.end() && !var->second.is_parameter)
        var->second.stop_gradient = true;
    }
  }
  SCULL_CHECK(values_.emplace(id, std::move(symbols)).second, "value {} is defined twice", id);
}

const Symbols& Translator::Find(ValueId id) const {
  const auto found = values_.find(id);
  SCULL_CHECK(found != values_.end(), "it reads value {}, which no earlier op defines", id);
  return found->second;
}

Symbols Translator::Operands(const Operation& op) const {
  Symbols all;
  for (const ValueId id : op.operands) {
    SCULL_CHECK(Find(id).size() == 1, "value {} is not one tensor", id);
    all.push_back(Find(id)[0]);
  }
  return all;
}

Symbols Translator::DeclareResult(const Operation& op, const Value& result) {
  const std::string name = NameOf(op, result.id);
  const Uses& uses = uses_[result.id];
  const bool takes_fetch_name = !result.is_list && !uses.fetched_as.empty() && !uses.is_overwritten;
  Symbols symbols;
  for (TensorType type : result.types) {
    if (type.is_array && !type.known()) type.dtype = DType::kFloat32;  // Its entries will tell.
    if (takes_fetch_name) {
      symbols.push_back(&out_.DeclareAs(uses.fetched_as, {type}));
    } else {
      symbols.push_back(&out_.Declare(result.is_list ? Format("{}.{}", name, symbols.size()) : name, {type}));
    }
  }
  return symbols;
}

Symbols Translator::DeclareResults(const Operation& op) {
  Symbols symbols;
  for (const Value& result : op.results) {
    SCULL_CHECK(!result.is_list, "value {} is a list, which is not supported here", result.id);
    symbols.push_back(DeclareResult(op, result)[0]);
  }
  return symbols;
}

void Translator::Input(const Operation& op) {
  CheckCount(op.results.size(), 1, "results");
  CheckCount(op.results[0].types.size(), 1, "tensors");
  SCULL_CHECK(out_.block_index() == 0, "it is inside control flow");
  const auto name = AttrOf<std::string>(op, "name");
  Symbol*& symbol = inputs_[name];
  if (symbol == nullptr) {
    Var var{op.results[0].types[0], op.is_stored, op.is_frozen};
    if (op.is_stored && op.is_trainable) MarkTrainable(var);
    symbol = &out_.DeclareAs(name, var);
    if (op.name != "builtin.parameter" && !op.is_stored) out_.program().feeds.push_back(name);
  }
  Bind(op.results[0].id, {symbol});
}

void Translator::Fetch(const Operation& op) {
  SCULL_CHECK(out_.block_index() == 0, "it is inside control flow");
  Symbol* value = Operands(op)[0];
  const auto name = AttrOf<std::string>(op, "name");
  if (out_.Read(*value) != name) {
    const bool is_reserved = uses_[op.operands[0]].fetched_as == name;
    Symbol& copy = is_reserved ? out_.DeclareAs(name, {value->type}) : out_.Declare(name, {value->type});
    out_.Assign(*value, copy);
    value = &copy;
  }
  fetches_.emplace(AttrOf<int64_t>(op, "col"), value->name);
  for (const Value& result : op.results) Bind(result.id, {value});
}

// An op that works in place has computed a new variable. Whatever else can see the operand must see that too.
void Translator::Overwrite(ValueId operand, const Value& result) {
  if (Find(operand).size() != 1 || Find(result.id).size() != 1) return;
  Symbol* target = Find(operand)[0];
  if (uses_[operand].reads == 1 && target->block == out_.block_index() && !shared_.contains(target)) return;
  Symbol* computed = Find(result.id)[0];
  out_.Assign(*computed, *target);
  target->type = computed->type;
  target->elements.reset();
  shared_.insert(target);
  values_[result.id].assign(1, target);
}

void Translator::KeepUntranslated(const Operation& op, const std::string& type,
                                  const std::vector<Symbols>& results) {
  PendingOp pending{type};
  const auto add = [](Symbols& slot, const Symbols& symbols) {
    slot.insert(slot.end(), symbols.begin(), symbols.end());
  };
  for (const ValueId id : op.operands) add(pending.inputs["X"], Find(id));
  for (const Symbols& result : results) add(pending.outputs["Out"], result);
  // It may change an operand, so a run that reads one later needs it.
  if (op.name.ends_with('_') && !op.operands.empty()) add(pending.outputs["Out"], Find(op.operands[0]));
  out_.Append(pending);
}

void Translator::Computation(const Operation& op) {
  std::vector<Symbols> operands;
  std::vector<Symbols> results;
  operands.reserve(op.operands.size());
  results.reserve(op.results.size());
  for (const ValueId id : op.operands) operands.push_back(Find(id));
  for (const Value& result : op.results) results.push_back(DeclareResult(op, result));

  try {
    if (FindSpelling(op.name).op == nullptr) {
      KeepUntranslated(op, op.name, results);
    } else {
      EmitSpelled(op.name, op.attrs, operands, results, out_);
    }
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    KeepUntranslated(op, Format("{} ({})", op.name, error.what()), results);
  }
  for (size_t i = 0; i < op.results.size(); ++i) {
    if (uses_[op.results[i].id].is_overwritten) {
      for (Symbol* symbol : results[i]) symbol->elements.reset();
    }
    Bind(op.results[i].id, results[i]);
  }
  const int overwritten = FindOverwrittenOperand(op.name);
  if (overwritten >= 0 && overwritten < std::ssize(operands) && !op.results.empty())
    Overwrite(op.operands[overwritten], op.results[0]);
}

void Translator::Assert(const Operation& op) {
  CheckCount(op.operands.size(), 2, "operands");
  out_.Emit({"assert", {{"Cond", Find(op.operands[0])}, {"Data", Find(op.operands[1])}}, {}, op.attrs});
}

// select_input and select_output, which Paddle 3 writes when it translates a ProgramDesc.
void Translator::Select(const Operation& op) {
  const Symbols operands = Operands(op);
  SCULL_CHECK(operands.size() >= 2, "it needs a mask and something to select");
  const Symbols results = DeclareResults(op);
  out_.Append(
      {op.name.substr(op.name.find('.') + 1),
       {{"Mask", {&out_.Cast(*operands[0], DType::kInt32)}}, {"X", {operands.begin() + 1, operands.end()}}},
       {{"Out", results}}});
  for (size_t i = 0; i < results.size(); ++i) Bind(op.results[i].id, {results[i]});
}

void Translator::RunBlock(Op op, const std::string& scope_slot) {
  op.outputs[scope_slot] = {out_.Declare(Format("scope_{}", op.attrs.at("sub_block")), StepScopesVar()).name};
  out_.block().ops.push_back(std::move(op));
}

Op Translator::Branch(const Region& region, const Symbols& results) {
  out_.OpenBlock();
  const Symbols yielded = TranslateOps(region);
  CheckCount(yielded.size(), results.size(), "yielded values");
  for (size_t i = 0; i < results.size(); ++i) out_.Assign(*yielded[i], *results[i]);
  return out_.CloseBlock("conditional_block", "Input");
}

void Translator::If(const Operation& op) {
  CheckCount(op.operands.size(), 1, "operands");
  CheckCount(op.regions.size(), 2, "regions");
  Symbol& given = *Operands(op)[0];
  // Both are taken first, as a branch may overwrite the condition.
  Symbol& mask = out_.Cast(given, DType::kInt32);
  const std::array conditions{&out_.Cast(given, DType::kBool),
                              &out_.Temporary({DType::kBool, given.type.shape})};
  out_.Append({"logical_not", {{"X", {conditions[0]}}}, {{"Out", {conditions[1]}}}});
  const Symbols results = DeclareResults(op);
  std::array<Symbols, 2> outcomes;
  for (const int branch : {0, 1}) {
    for (const Value& result : op.results) {
      const std::string name = NameOf(op, result.id) + (branch == 0 ? ".then" : ".else");
      outcomes[branch].push_back(&out_.Declare(name, {result.types[0]}));
    }
    Op block = Branch(op.regions[branch], outcomes[branch]);
    block.inputs["Cond"] = {out_.Read(*conditions[branch])};
    block.attrs.emplace("is_scalar_condition", true);
    RunBlock(std::move(block), "Scope");
  }
  for (size_t i = 0; i < results.size(); ++i) {
    out_.Append({"select_input",
                 {{"X", {outcomes[1][i], outcomes[0][i]}}, {"Mask", {&mask}}},
                 {{"Out", {results[i]}}}});
    Bind(op.results[i].id, {results[i]});
  }
}

void Translator::PyLayer(const Operation& op) {
  CheckCount(op.regions.size(), 1, "regions");
  const Symbols results = DeclareResults(op);
  Op block = Branch(op.regions[0], results);
  out_.block().ops.push_back(RunAsPyLayer(block, out_.Temporary({DType::kBool, {1}}).name));
  RunBlock(std::move(block), "Scope");
  for (size_t i = 0; i < results.size(); ++i) Bind(op.results[i].id, {results[i]});
}

void Translator::While(const Operation& op) {
  CheckCount(op.operands.size(), op.results.size() + 1, "operands");
  CheckCount(op.regions.size(), 1, "regions");
  const Region& body = op.regions[0];
  CheckCount(body.arguments.size(), op.results.size(), "block arguments");
  const Symbols initial = Operands(op);
  const Symbols results = DeclareResults(op);
  Symbols state{&out_.Temporary(initial[0]->type)};
  state.insert(state.end(), results.begin(), results.end());
  for (size_t i = 0; i < state.size(); ++i) out_.Assign(*initial[i], *state[i]);
  for (size_t i = 0; i < results.size(); ++i) Bind(body.arguments[i].id, {results[i]});

  out_.OpenBlock();
  Symbols next = TranslateOps(body);
  CheckCount(next.size(), state.size(), "yielded values");
  std::unordered_set<const Symbol*> assigned_earlier;
  for (size_t i = 0; i < state.size(); assigned_earlier.insert(state[i++])) {
    // An earlier assignment would destroy it.
    if (!assigned_earlier.contains(next[i])) continue;
    Symbol& copy = out_.Declare(next[i]->name + ".last", {next[i]->type});
    out_.Assign(*next[i], copy);
    next[i] = &copy;
  }
  for (size_t i = 0; i < state.size(); ++i) out_.Assign(*next[i], *state[i]);
  Op loop = out_.CloseBlock("while", "X");
  loop.inputs["Condition"] = {state[0]->name};
  // What the body writes lives on if it never runs, so the loop reads that too.
  std::set<std::string> read(loop.inputs["X"].begin(), loop.inputs["X"].end());
  read.insert(loop.outputs["Out"].begin(), loop.outputs["Out"].end());
  loop.inputs["X"].assign(read.begin(), read.end());
  RunBlock(std::move(loop), "StepScopes");
  for (size_t i = 0; i < results.size(); ++i) Bind(op.results[i].id, {results[i]});
}

void Translator::TranslateOp(const Operation& op) {
  out_.SetSubject(NameOf(op, op.results.empty() ? kOmitted : op.results[0].id));
  if (IsInput(op)) return Input(op);
  if (op.name == "pd_op.fetch") return Fetch(op);
  if (op.name == "pd_op.if") return If(op);
  if (op.name == "pd_op.pylayer") return PyLayer(op);
  if (op.name == "pd_op.while") return While(op);
  if (op.name == "pd_op.assert") return Assert(op);
  if (op.name == "pd_op.select_input" || op.name == "pd_op.select_output") return Select(op);
  if (op.name == "builtin.set_parameter") return NameInitialValue(op, "parameter_name");
  // Except in a startup program, it only keeps a value alive.
  if (op.name == "builtin.shadow_output") return is_startup_ ? NameInitialValue(op, "output_name") : void();
  if (op.name == "pd_op.create_array" && op.results.size() == 1)
    return Bind(op.results[0].id, DeclareResults(op));
  if (op.name == "builtin.combine") {
    CheckCount(op.results.size(), 1, "results");
    return Bind(op.results[0].id, Operands(op));
  }
  if (op.name != "builtin.split" && op.name != "builtin.slice") return Computation(op);
  CheckCount(op.operands.size(), 1, "operands");
  const Symbols& list = Find(op.operands[0]);
  auto entry = static_cast<size_t>(op.name == "builtin.slice" ? AttrOf<int64_t>(op, "index") : 0);
  for (const Value& result : op.results) {
    SCULL_CHECK(entry < list.size(), "its list has only {} tensors", list.size());
    Bind(result.id, {list[entry++]});
  }
}

// The op itself is left out. The trainer derives what it would have given.
void Translator::DeclareGradients(const Operation& op) {
  for (const Value& result : op.results) {
    const auto of = step_.gradients.find(result.id);
    if (of == step_.gradients.end()) continue;
    SCULL_CHECK(Find(of->second).size() == 1, "value {} is not one tensor", of->second);
    Symbol& variable = *Find(of->second)[0];
    Symbol& gradient = out_.Declare(GradName(out_.Read(variable)), {variable.type});
    Bind(result.id, {&gradient});
    if (&op == step_.seed)
      out_.Append({"fill_any_like", {{"X", {&variable}}}, {{"Out", {&gradient}}}, {{"value", 1.0F}}});
  }
}

void Translator::NameInitialValue(const Operation& op, std::string_view attribute) {
  CheckCount(op.operands.size(), 1, "operands");
  Symbol& value = *Operands(op)[0];
  out_.Assign(value, out_.Declare(AttrOf<std::string>(op, attribute), {value.type, /*is_parameter=*/false}));
}

Symbols Translator::TranslateOps(const Region& region) {
  for (const Operation& op : region.ops) {
    if (op.name == "cf.yield") return Concerning(op.name, [&] { return Operands(op); });
    Concerning(Subject{op}, [&] { step_.backward.contains(&op) ? DeclareGradients(op) : TranslateOp(op); });
  }
  return {};
}

Program Translator::Translate(const Region& graph) && {
  Survey(graph);
  gradient_stops_ = FindGradientStops(graph);
  step_ = FindTrainingStep(graph);
  is_startup_ = std::ranges::count(graph.ops, "builtin.set_parameter", &Operation::name) > 0;
  for (const Operation& op : graph.ops) {
    if (op.name != "pd_op.fetch") continue;
    Concerning(Subject{op}, [&] {
      CheckCount(op.operands.size(), 1, "operands");
      const auto name = AttrOf<std::string>(op, "name");
      std::string& fetched_as = uses_[op.operands[0]].fetched_as;
      if (fetched_as.empty() && out_.Reserve(name)) fetched_as = name;
    });
  }
  TranslateOps(graph);
  for (const auto& [col, name] : fetches_) out_.program().fetches.push_back(name);
  return std::move(out_.program());
}

}  // namespace

Program ReadProgram(const std::string& json) {
  const Graph graph = ParseGraph(json);
  Program program = Translator().Translate(graph.region);
  RespellForVersion(program, graph.writer);
  return program;
}

}  // namespace scull::internal::pir
