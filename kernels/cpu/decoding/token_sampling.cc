#include <cmath>

#include "kernels/cpu/grain.h"
#include "kernels/cpu/integers.h"
#include "kernels/nucleus.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

struct Token {
  double weight;
  int64_t id;

  // Of two with one weight, the first is the likelier.
  bool operator<(const Token& other) const {
    return weight < other.weight || (weight == other.weight && id > other.id);
  }
};

template <typename T>
std::span<Token> ReadTokens(CpuContext& cpu, const Tensor& weights, int64_t row) {
  const int64_t count = weights.shape().back();
  const T* values = weights.data<T>() + row * count;
  const std::span tokens(cpu.Scratch<Token>(count), count);
  for (int64_t id = 0; id < count; ++id) {
    SCULL_CHECK(values[id] >= 0 && std::isfinite(values[id]), kBadProbability, id, row, values[id]);
    tokens[id] = {values[id], id};
  }
  return tokens;
}

// Sorts the tokens, likeliest first, but only as far as they are asked for.
class Ranking {
 public:
  explicit Ranking(std::span<Token> tokens) : tokens_(tokens) {
    std::make_heap(tokens_.rbegin(), tokens_.rend());
  }

  int64_t size() const { return std::ssize(tokens_); }
  const Token& operator[](int64_t rank) {
    for (; sorted_ <= rank; ++sorted_) std::pop_heap(tokens_.rbegin(), tokens_.rend() - sorted_);
    return tokens_[rank];
  }
  double WeightAt(int64_t rank) { return (*this)[rank].weight; }

 private:
  std::span<Token> tokens_;
  int64_t sorted_ = 0;
};

template <typename Body>
void ForEachRow(KernelContext& ctx, const Shape& weights, const Body& body) {
  ctx.cpu().ParallelFor(weights.Count(0, weights.rank() - 1), GrainForBytes(16 * weights.back()),
                        [&](const Part& part) {
                          for (int64_t row = part.begin; row < part.end; ++row) {
                            const CpuContext::ScratchScope scope(part.cpu);
                            body(part.cpu, row);
                          }
                        });
}

void DrawWithReplacement(std::span<Token> tokens, uint64_t seed, std::span<int64_t> out) {
  const double largest = std::max_element(tokens.begin(), tokens.end())->weight;  // Or the sum may overflow.
  double total = 0;
  for (Token& token : tokens) token.weight = total += token.weight / largest;
  for (size_t i = 0; i < out.size(); ++i)
    out[i] = std::ranges::lower_bound(tokens, FractionAt(seed, i) * total, {}, &Token::weight)->id;
}

void DrawWithoutReplacement(std::span<Token> tokens, uint64_t seed, std::span<int64_t> out) {
  for (Token& token : tokens) token.weight = Earliness(token.weight, FractionAt(seed, token.id));
  Ranking ranking(tokens);
  for (int64_t i = 0; i < std::ssize(out); ++i) out[i] = ranking[i].id;
}

template <typename T>
void Multinomial(KernelContext& ctx) {
  const int64_t samples = ctx.Int("num_samples");
  const bool replaces = ctx.Bool("replacement") || samples == 1;
  const uint64_t seed = ctx.NextSeed();
  ForEachRow(ctx, ctx.Input("X").shape(), [&](CpuContext& cpu, int64_t row) {
    const std::span<Token> tokens = ReadTokens<T>(cpu, ctx.Input("X"), row);
    const int64_t possible =
        std::ranges::count_if(tokens, [](const Token& token) { return token.weight > 0; });
    SCULL_CHECK(possible >= (replaces ? 1 : samples), kTooFewWeights, row, possible, samples);
    (replaces ? DrawWithReplacement : DrawWithoutReplacement)(
        tokens, SplitMix(seed, row), std::span(ctx.Output("Out").data<int64_t>() + row * samples, samples));
  });
}

template <typename T>
void TopP(KernelContext& ctx) {
  const bool is_truncated = ctx.String("mode") == "truncated";
  const Tensor* thresholds = ctx.OptionalInput("threshold");
  const Tensor* seeds = ctx.OptionalInput("topp_seed");
  const bool is_fixed = seeds != nullptr || ctx.Int("seed") != -1;
  const uint64_t seed = is_fixed ? ctx.Int("seed") : ctx.NextSeed();
  const int64_t k = ctx.Int("k");
  const auto store = [&](Name weights, Name ids, int64_t at, const Token& token) {
    if (Tensor* out = ctx.OptionalOutput(weights)) out->data<T>()[at] = static_cast<T>(token.weight);
    if (Tensor* out = ctx.OptionalOutput(ids)) out->data<int64_t>()[at] = token.id;
  };
  ForEachRow(ctx, ctx.Input("x").shape(), [&](CpuContext& cpu, int64_t row) {
    Ranking ranking(ReadTokens<T>(cpu, ctx.Input("x"), row));
    const double fraction = FractionAt(seeds != nullptr ? Integers(*seeds)[row] : seed, is_fixed ? 0 : row);
    const double threshold = thresholds != nullptr ? thresholds->data<T>()[row] : 0;
    const Nucleus nucleus{ctx.Input("ps").data<T>()[row], threshold, is_truncated};
    store("out", "ids", row, ranking[nucleus.DrawRank(ranking, fraction)]);
    for (int64_t rank = 0; rank < k; ++rank) store("topk_scores", "topk_ids", row * k + rank, ranking[rank]);
  });
}

SCULL_REGISTER_TYPED_KERNEL(multinomial, Device::kCpu, Multinomial, float, double);
SCULL_REGISTER_TYPED_KERNEL(top_p_sampling, Device::kCpu, TopP, float, double);

}  // namespace
}  // namespace scull::cpu
