// A cache that a loop lengthens by a concat, as a language model does its keys and values, is carried with
// that axis first. It then grows at its end, where it lies, and fuse_transposes lets the products read it
// there.
#include <numeric>

#include "executor/passes/pass.h"
#include "framework/compose.h"

namespace scull::internal {
namespace {

bool NeedsElements(const Use& use) {
  const Node& reader = *use.node;
  size_t slot = 0;
  while (reader.inputs.begin_of(slot + 1) <= use.operand) ++slot;
  return reader.info->inputs[slot].NeedsElements(/*kernel_runs=*/true);
}

// Apart from `yield`. Any other reader would need a copy of the whole, and then nothing is gained.
bool IsReadByProductsAlone(Value value, const Node* yield = nullptr) {
  return std::ranges::all_of(value->uses, [&](const Use& use) {
    const Node& reader = *use.node;
    if (&reader == yield || !NeedsElements(use) || reader.is_check) return true;
    if (reader.Is("transpose2") || reader.Is("reshape2"))
      return reader.result() && IsReadByProductsAlone(reader.result());
    return reader.Is("matmul") || reader.Is("matmul_v2");
  });
}

// Exports carry some values twice. A twin that nothing reads would keep the cache from changing in place.
void ReleaseTwins(Graph& graph, Node& loop) {
  Region& body = *loop.body;
  for (size_t i = 1; i < body.parameters.size(); ++i) {
    if (body.parameters[i]->uses.empty() && loop.outputs[0][i]->uses.empty() &&
        body.results()[i].dtype() == DType::kFloat32)
      graph.SetInput(body.yield(), i, body.parameters[i]);
  }
}

// The concat that makes the next value of this carried one, if it is a cache.
Node* FindGrowth(Region& body, size_t index) {
  const Value cache = body.parameters[index];
  const Value next = body.results()[index];
  Node* concat = ProducerOf(next, "concat");
  if (concat == nullptr || concat->region != &body || concat->inputs.all().size() != 2 ||
      concat->inputs[0].size() != 2)
    return nullptr;
  const bool is_cache = concat->inputs[0][0] == cache && cache.dtype() == DType::kFloat32 &&
                        next.type().known() && cache.rank() >= 3 && cache.type().lod.empty() &&
                        std::ranges::count_if(cache->uses, NeedsElements) == 1 &&
                        std::ranges::count(body.results(), next) == 1 &&
                        IsReadByProductsAlone(next, &body.yield());
  return is_cache && cache.shape().ResolveAxis(concat->Int("axis")) < cache.rank() - 1 ? concat : nullptr;
}

class Cache {
 public:
  Cache(Node& loop, size_t index, Node& concat)
      : graph_(*loop.region->graph),
        loop_(loop),
        index_(index),
        concat_(concat),
        forth_(concat.result().rank()),
        back_(forth_) {
    const int axis = concat.result().shape().ResolveAxis(concat.Int("axis"));
    std::iota(forth_.begin(), forth_.end(), 0);
    std::rotate(forth_.begin(), forth_.begin() + axis, forth_.begin() + axis + 1);
    for (int i = 0; i < std::ssize(forth_); ++i) back_[forth_[i]] = i;
  }

  void Turn() {
    Region& body = *loop_.body;
    const Value earlier = Transposed(loop_.inputs[1][index_], forth_, loop_);
    graph_.SetInput(loop_, loop_.inputs.begin_of(1) + index_, earlier);
    const Value carried = Substitute(body.parameters[index_], nullptr, body.nodes.front());
    Substitute(loop_.outputs.all()[index_], &loop_, *std::next(loop_.place));

    const Value rows = Transposed(concat_.inputs[0][1], forth_, concat_);
    const Value grown = Rewriter(concat_).Call("private_append", {{"X", carried}, {"Y", rows}});
    const Value next = Transposed(grown, back_, concat_);
    graph_.Replace(concat_.result(), next);
    graph_.SetInput(body.yield(), index_, grown);
  }

 private:
  Value Transposed(Value value, const Axes& order, Node& before) const {
    Rewriter builder(concat_, before);
    builder.PostponeErrors();
    return Transpose(value, order);
  }

  // Puts a turned value in the place of one that the loop defines. Its readers get that turned back.
  Value Substitute(Value& defined, Node* producer, Node& before) const {
    Shape shape = defined.shape();
    for (int i = 0; i < shape.rank(); ++i) shape[i] = defined.shape()[static_cast<int>(forth_[i])];
    const Value old = std::exchange(defined, graph_.NewValue({DType::kFloat32, shape}));
    defined->producer = producer;
    old->producer = nullptr;
    graph_.Replace(old, Transposed(defined, back_, before));
    return defined;
  }

  Graph& graph_;
  Node& loop_;
  size_t index_;
  Node& concat_;
  Axes forth_;
  Axes back_;
};

void GrowCaches(Graph& graph, const PlanOptions& /*options*/) {
  ForEachNode(graph.root(), [&](Node& loop) {
    if (!loop.Is("while")) return;
    ReleaseTwins(graph, loop);
    for (size_t i = 1; i < loop.body->parameters.size(); ++i) {
      if (Node* concat = FindGrowth(*loop.body, i); concat != nullptr && loop.inputs[1][i] != graph.nothing())
        Cache(loop, i, *concat).Turn();
    }
  });
}

const PassRegistration kPass = Pass{
    .name = "grow_caches", .stage = Stage::kSimplify, .targets = kForCpu | kForInference, .run = GrowCaches};

}  // namespace
}  // namespace scull::internal
