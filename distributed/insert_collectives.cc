#include "distributed/insert_collectives.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "executor/passes/pass.h"
#include "framework/checked_op.h"
#include "framework/gradients.h"

namespace scull::internal {
namespace {

// A bucket leaves once it has this much. Smaller messages are mostly latency.
constexpr int64_t kBucketBytes = 256 << 10;

class ValueSet {
 public:
  bool contains(Value value) const { return value->id < members_.size() && members_[value->id]; }
  void Set(Value value, bool is_member = true) {
    members_.resize(std::max(members_.size(), value->id + 1));
    members_[value->id] = is_member;
  }
  void AddOutputs(const Node& node) {
    for (const Value output : node.outputs.all()) {
      if (output) Set(output);
    }
  }
  bool IsReadBy(const Node& node) const {
    bool is_read = false;
    ForEachRead(node, [&](Value input) { is_read |= contains(input); });
    return is_read;
  }

 private:
  std::vector<bool> members_;
};

class Inserter {
 public:
  Inserter(Graph& graph, const SharedStep& step, Exchange& exchange)
      : graph_(graph), root_(graph.root()), step_(step), exchange_(exchange) {
    for (size_t id = 0; id < graph.value_count(); ++id) {
      if (const Value value = graph.value(id); value->assigned_by < 0) named_.emplace(value->variable, value);
    }
  }

  void Run() {
    if (!step_.divisor.empty()) SumDivisor(named_.at(step_.divisor));
    const std::vector<Shared> gradients = FindGradients();
    const std::vector<Node*> updates = MoveUpdatesToEnd(gradients);
    Node& first_update = updates.empty() ? root_.yield() : *updates[0];
    const ValueSet own = FindOwnValues(first_update);
    CheckAlike(updates, own, gradients);

    const Value loss = root_.results()[0];
    Builder::Arguments weight{{"Loss", loss}};
    for (const auto& [slot, names] : step_.weight) weight.emplace_back(slot, named_.at(names[0]));
    Send("private_weigh_share", std::move(weight), {});
    for (const Shared& gradient : gradients) {
      const std::vector<const Node*> lookups = FindLookups(gradient);
      lookups.empty() ? AddToBucket(gradient, /*is_summed=*/true) : SendRows(gradient, lookups);
    }
    const std::span<const Value> last_values = root_.results().last(step_.states.size());
    for (size_t i = 0; i < step_.states.size(); ++i) {
      if (own.contains(last_values[i]))
        AddToBucket({named_.at(step_.states[i]), last_values[i]}, /*is_summed=*/false);
    }
    for (auto& [kind, bucket] : open_buckets_) SendBucket(std::exchange(bucket, {}), kind.second);

    Rewriter builder(first_update);
    builder.PostponeErrors();
    const Origin of_loss{"the loss"};
    builder.Blame(of_loss);
    const auto awaited =
        builder.CallFor({"Out", "Done"}, "private_await_ranks", {{"After", last_sent_}, {"Loss", loss}});
    shared_[loss->id] = awaited[0];
    for (const Receipt& receive : receipts_) {
      builder.Blame(origin_);
      receive(builder, awaited[1]);
    }
    // Only what follows the exchange reads the shared values.
    for (Node* update : updates) ReadShared(*update);
    ReadShared(root_.yield());
  }

 private:
  // A parameter's gradient, or its next value.
  struct Shared {
    Value parameter;
    Value value;
  };

  struct OpenBucket {
    std::vector<Value> parameters;
    std::vector<Value> values;
    int64_t size = 0;
  };

  // Adds the ops that take something out of the exchange, once `done` says that it is over.
  using Receipt = std::function<void(Rewriter&, Value done)>;

  // Each rank then divides its own sum by the whole batch's divisor, and the quotients add up.
  void SumDivisor(Value own) {
    Rewriter builder(*std::next(own->producer->place));
    builder.Blame(origin_);
    const auto readers = own->uses;
    const Value whole = builder.Call("private_sum_divisor", own);
    for (const Use& use : readers) graph_.SetInput(*use.node, use.operand, whole);
    exchange_.AddDivisor();
  }

  // In the order that the backward pass leaves them. Paddle's clipping and decay assign the same variable
  // again.
  std::vector<Shared> FindGradients() const {
    std::map<std::string, Value> parameter_of;
    for (const std::string& name : step_.trained) {
      if (named_.contains(name)) parameter_of[GradName(name)] = named_.at(name);
    }
    std::vector<Shared> gradients;
    for (const Node& node : root_.nodes) {
      for (const Value output : node.outputs.all()) {
        if (const auto found =
                output ? parameter_of.extract(output->variable) : decltype(parameter_of)::node_type())
          gradients.push_back({found.mapped(), output});
      }
    }
    return gradients;
  }

  // Those are the nodes that must wait for the exchange.
  std::vector<Node*> MoveUpdatesToEnd(const std::vector<Shared>& gradients) {
    ValueSet later;
    for (const Shared& gradient : gradients) later.Set(gradient.value);
    ValueSet updated;
    std::vector<Node*> updates;
    for (Node& node : root_.nodes) {
      if (&node == &root_.yield() || (!IsOptimizer(node) && !later.IsReadBy(node))) continue;
      later.AddOutputs(node);
      updated.AddOutputs(node);
      updates.push_back(&node);
    }
    for (const Shared& gradient : gradients) {
      SCULL_CHECK(
          !updated.contains(gradient.value),
          "ranks cannot share this program: the gradient of '{}' is computed from another parameter's",
          gradient.parameter->variable);
    }
    for (Node* node : updates) Graph::Move(*node, root_.yield());
    return updates;
  }

  // Those that differ between the ranks.
  ValueSet FindOwnValues(const Node& first_update) const {
    ValueSet own;
    for (const std::string& name : step_.data_feeds) own.Set(named_.at(name));
    for (auto node = root_.nodes.begin(); node != first_update.place; ++node) {
      if (node->info->Is(kRandom) || own.IsReadBy(*node)) own.AddOutputs(*node);
    }
    return own;
  }

  static void CheckAlike(const std::vector<Node*>& updates, ValueSet own,
                         const std::vector<Shared>& gradients) {
    for (const Shared& gradient : gradients) own.Set(gradient.value, false);
    for (const Node* node : updates) {
      SCULL_CHECK(
          !node->info->Is(kRandom) && !own.IsReadBy(*node),
          "{}: ranks cannot share this update, as it depends on the batch or on random numbers other than "
          "through the gradients, which are called PARAMETER@GRAD",
          node->origin);
    }
  }

  // The gradient ops of the lookups that make up all of this gradient, if they do.
  static std::vector<const Node*> FindLookups(const Shared& gradient) {
    const Node* sum = ProducerOf(gradient.value, "sum");
    std::vector<const Node*> lookups;
    for (const Value term : sum != nullptr ? sum->Inputs("X") : std::span(&gradient.value, 1)) {
      if (term->producer == nullptr || !IsTableGradient(*term->producer) ||
          term->producer->Input("W") != gradient.parameter)
        return {};
      lookups.push_back(term->producer);
    }
    return lookups;
  }

  // Inserts the op as early as its inputs and the op that was sent before allow.
  void Send(std::string_view type, Builder::Arguments inputs, const AttributeMap& attrs) {
    if (last_sent_) inputs.emplace_back("After", last_sent_);
    std::vector<const Node*> writers;
    for (const SlotValues& slot : inputs) {
      for (const Value input : slot.values) writers.push_back(input->producer);
    }
    auto place = root_.yield().place;
    while (place != root_.nodes.begin() && std::ranges::count(writers, &*std::prev(place)) == 0) --place;
    Rewriter builder(*place);
    builder.PostponeErrors();
    builder.Blame(origin_);
    last_sent_ = builder.Call(type, inputs, attrs);
  }

  void AddToBucket(const Shared& shared, bool is_summed) {
    const DType dtype = shared.parameter.dtype();
    OpenBucket& bucket = open_buckets_[{dtype, is_summed}];
    bucket.parameters.push_back(shared.parameter);
    bucket.values.push_back(shared.value);
    bucket.size += shared.parameter.shape().Count();
    if (std::cmp_greater_equal(bucket.size * SizeOf(dtype), kBucketBytes))
      SendBucket(std::exchange(bucket, {}), is_summed);
  }

  void SendBucket(const OpenBucket& bucket, bool is_summed) {
    if (bucket.values.empty()) return;
    const AttributeMap attrs{
        {"bucket", exchange_.AddBucket(bucket.parameters[0].dtype(), bucket.size, is_summed)}};
    Send("private_start_bucket", {{"X", bucket.values}, {"Param", bucket.parameters}}, attrs);
    receipts_.emplace_back([this, bucket, attrs](Rewriter& builder, Value done) {
      const std::vector<Value> taken =
          builder.CallFor(std::vector<std::string_view>(bucket.values.size(), "Out"), "private_take_bucket",
                          {{"After", done}, {"Param", bucket.parameters}}, attrs);
      for (size_t i = 0; i < taken.size(); ++i) shared_[bucket.values[i]->id] = taken[i];
    });
  }

  // One lookup's gradient for the rows of all ranks replaces the lookups'. Later passes may keep it sparse.
  void SendRows(const Shared& gradient, const std::vector<const Node*>& lookups) {
    const int64_t index = exchange_.AddTable(gradient.parameter.type());
    std::vector<Value> ids;
    std::vector<Value> rows;
    std::vector<int64_t> padding_ids;
    bool is_sparse = true;
    for (const Node* lookup : lookups) {
      ids.push_back(lookup->Input("Ids"));
      rows.push_back(lookup->Input("Out@GRAD"));
      padding_ids.push_back(lookup->Int("padding_idx"));
      is_sparse &= lookup->Bool("is_sparse");
    }
    Send("private_sum_rows", {{"Ids", ids}, {"Grad", rows}},
         {{"table", index}, {"padding_ids", padding_ids}});
    receipts_.emplace_back([=, this, first = lookups[0]](Rewriter& builder, Value done) {
      const std::vector<Value> taken =
          builder.CallFor({"Ids", "Rows"}, "private_take_rows", {{"After", done}, {"W", gradient.parameter}},
                          {{"table", index}});
      builder.Blame(first->origin);
      shared_[gradient.value->id] = builder.Call(
          "lookup_table_v2_grad", {{"W", gradient.parameter}, {"Ids", taken[0]}, {"Out@GRAD", taken[1]}},
          {{"is_sparse", is_sparse}});
    });
  }

  void ReadShared(Node& node) {
    for (size_t operand = 0; operand < node.inputs.all().size(); ++operand) {
      const auto shared = shared_.find(node.inputs.all()[operand]->id);
      if (shared != shared_.end()) graph_.SetInput(node, operand, shared->second);
    }
    if (!node.body) return;
    for (Node& inner : node.body->nodes) ReadShared(inner);
  }

  Graph& graph_;
  Region& root_;
  const SharedStep& step_;
  Exchange& exchange_;
  const Origin origin_{"the exchange between ranks"};
  std::map<std::string, Value> named_;
  std::map<std::pair<DType, bool>, OpenBucket> open_buckets_;
  std::vector<Receipt> receipts_;
  std::map<size_t, Value> shared_;  // By the id of a rank's own value.
  Value last_sent_;
};

// Without a fixed seed, the rank's own random stream sees to that.
void GiveRandomOpsOwnSeeds(Graph& graph, int rank) {
  ForEachNode(graph.root(), [&](Node& node) {
    if (node.info->Is(kRandom) && Declares(node.info->attrs, "seed") && node.Int("seed") != 0)
      node.attrs = CheckAttrs(*node.info, {{"seed", node.Int("seed") ^ (int64_t{rank} << 16)}}, node.attrs);
  });
}

}  // namespace

void InsertCollectives(Graph& graph, const SharedStep& step, Exchange& exchange) {
  GiveRandomOpsOwnSeeds(graph, step.rank);
  Inserter(graph, step, exchange).Run();
}

}  // namespace scull::internal
