#include <unordered_set>
#include <utility>

#include "executor/passes/channel_affine.h"
#include "executor/passes/passes.h"
#include "framework/activation_ops.h"
#include "framework/typed_op.h"

namespace scull::internal {
namespace {

// A private op, as it takes over the ops that alone read its result: affine ones, a sum, and an activation.
class Fusion {
 public:
  Fusion(Graph& graph, Node& head, ChannelAffine affine)
      : graph_(graph), fused_(std::exchange(head, {})), last_(&head), affine_(std::move(affine)) {}

  // The op takes the place of the last that it took over, since the residual may come just before that.
  Node* Run() {
    while (const auto next = NextAffine()) {
      affine_.FollowBy(*next);
      TakeOver(Follower());
    }
    TakeOverResidual();
    TakeOverActivation();
    StoreAffine();
    fused_.attrs.insert_or_assign("@activation",
                                  Attribute(EncodeActivation(activation_)).As(AttrType::kDoubles));
    *last_ = std::move(fused_);
    return last_;
  }

 private:
  const std::string& result() const { return fused_.Output("Out"); }
  Node* Follower() const { return graph_.OnlyReader(result()); }

  std::optional<ChannelAffine> NextAffine() const {
    const Node* next = Follower();
    return next ? ReadChannelAffine(graph_, *next, result(), std::ssize(affine_.scale)) : std::nullopt;
  }

  void TakeOver(Node* follower) {
    fused_.outputs["Out"] = {follower->Output(follower->type == "batch_norm" ? "Y" : "Out")};
    *follower = {};
    last_ = follower;
  }

  void TakeOverResidual() {
    if (!affine_.keeps_lod) fused_.attrs.insert_or_assign("@lod_from", "");
    Node* sum = Follower();
    if (sum == nullptr || sum->type != "elementwise_add") return;
    const bool is_first = sum->Input("X") == result();
    const std::string& other = sum->Input(is_first ? "Y" : "X");
    const TensorType& type = graph_.TypeOf(other);
    const bool has_same_rank = type.known() && graph_.TypeOf(result()).known() &&
                               type.shape.rank() == graph_.TypeOf(result()).shape.rank();
    if (sum->Int("axis") != -1 && !(has_same_rank && sum->Int("axis") == 0)) return;
    fused_.inputs["Residual"] = {other};
    fused_.origin += " and " + sum->origin;  // Either can fail.
    if (!is_first) fused_.attrs.insert_or_assign("@lod_from", "Residual");
    TakeOver(sum);
  }

  void TakeOverActivation() {
    Node* next = Follower();
    if (next == nullptr || next->inputs.size() > 1) return;
    const auto* op = std::ranges::find(kActivationOps, next->type, &ActivationOp::type);
    if (op == kActivationOps.end()) return;
    activation_ = op->read(TypedOp(*next, graph_.program().blocks[0]).context());
    TakeOver(next);
    // PP-LCNetV3 follows each hard swish by a learned factor and offset. A Residual could add channels.
    while (activation_.kind == Activation::Kind::kHardSwish && Follower() != nullptr) {
      const auto after = ReadChannelAffine(graph_, *Follower(), result(), 1);
      if (!after || !after->keeps_lod) break;
      activation_.a = static_cast<float>(activation_.a * after->scale[0]);
      activation_.d = static_cast<float>(activation_.d * after->scale[0] + after->bias[0]);
      TakeOver(Follower());
    }
  }

  void StoreAffine() {
    const auto store = [&](const char* slot, const std::vector<double>& values) {
      const Tensor tensor =
          Tensor::From(std::vector<float>(values.begin(), values.end()), {std::ssize(values)});
      fused_.inputs[slot] = {graph_.NewConstant(result() + "@" + slot, tensor)};
    };
    const auto all_are = [](const std::vector<double>& values, double neutral) {
      return std::ranges::count(values, neutral) == std::ssize(values);
    };
    if (!all_are(affine_.scale, 1) || fused_.type == "private_affine") store("Scale", affine_.scale);
    if (!all_are(affine_.bias, 0)) store("Bias", affine_.bias);
  }

  Graph& graph_;
  Node fused_;
  Node* last_;
  ChannelAffine affine_;
  Activation activation_;
};

// An affine op that follows no product starts a fusion of its own, if its rows fill a vector.
std::optional<ChannelAffine> StartAffine(const Graph& graph, Node& node) {
  constexpr int64_t kFewestChannels = 8;
  constexpr int64_t kMostChannels = 1 << 16;
  if (node.type == "scale" || !HasInput(node, "X")) return std::nullopt;
  const std::string x = node.Input("X");
  const TensorType& type = graph.TypeOf(x);
  const int64_t channels = type.shape.rank() == 0 ? 0 : type.shape.back();
  if (type.dtype != DType::kFloat32 || channels < kFewestChannels || channels > kMostChannels)
    return std::nullopt;
  std::optional<ChannelAffine> affine = ReadChannelAffine(graph, node, x, channels);
  if (affine) {
    const std::string out = node.Output(node.type == "batch_norm" ? "Y" : "Out");
    node = {{"private_affine", {{"X", {x}}}, {{"Out", {out}}}, {{"@lod_from", "X"}}}, node.origin};
  }
  return affine;
}

std::optional<ChannelAffine> Start(const Graph& graph, Node& node) {
  if (node.type == "private_conv2d") return ChannelAffine(graph.TypeOf(node.Input("Filter")).shape[0]);
  if (node.type == "private_linear")
    return ChannelAffine(graph.TypeOf(node.Input("Y")).shape[node.Bool("@transposed") ? 0 : 1]);
  return StartAffine(graph, node);
}

}  // namespace

bool FuseEpilogues(Graph& graph) {
  std::unordered_set<const Node*> fused;
  for (Node& node : graph.nodes()) {
    if (fused.contains(&node)) continue;
    if (std::optional<ChannelAffine> affine = Start(graph, node))
      fused.insert(Fusion(graph, node, std::move(*affine)).Run());
  }
  return !fused.empty();
}

}  // namespace scull::internal
