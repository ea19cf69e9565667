#include "kernels/cuda/casting.h"
#include "kernels/cuda/reduction.h"
#include "kernels/cuda/scan.h"
#include "kernels/cuda/sequences.h"
#include "kernels/cuda/sort/sorted_rows.h"
#include "kernels/nucleus.h"

namespace scull::cuda {
namespace {

template <typename T>
struct Weights {
  explicit Weights(const Tensor& tensor)
      : values(Elements<T>(tensor)),
        rows(tensor.shape().Count(0, tensor.rank() - 1)),
        tokens(tensor.shape().back()) {}

  constexpr int64_t size() const { return rows * tokens.value(); }

  const T* values;
  int64_t rows;
  Divisor tokens;
};

template <typename T>
Weights<T> ReadWeights(Stream& stream, const Tensor& tensor) {
  const Weights<T> weights(tensor);
  const FaultSite fault = stream.ExpectFault(kBadProbability);
  ForEach(stream, weights.size(), [=] __device__(int64_t i) {
    const T value = weights.values[i];
    if (!(value >= 0 && std::isfinite(value))) fault.Report(i % weights.tokens, i / weights.tokens, value);
  });
  return weights;
}

template <typename T>
void DrawWithReplacement(Stream& stream, const Weights<T> weights, uint64_t seed, int64_t samples,
                         int64_t* out) {
  const int64_t tokens = weights.tokens.value();
  T* largest = stream.Scratch<T>(weights.rows);  // Or the sum may overflow.
  ReduceRows<Max<T>>(stream, weights.rows, tokens, Load<T>{weights.values}, largest);
  auto* totals = stream.Scratch<double>(weights.size());
  Tabulate(stream, weights.size(), totals,
           [=] __device__(int64_t i) { return double{weights.values[i]} / largest[i / weights.tokens]; });
  Accumulate<Adding<double>>(stream, totals, {weights.rows, tokens, 1}, /*is_reversed=*/false,
                             /*is_exclusive=*/false, totals);
  const Divisor by_samples(samples);
  ForEach(stream, weights.rows * samples, [=] __device__(int64_t i) {
    const double* own = totals + i / by_samples * tokens;
    const double goal = FractionAt(SplitMix(seed, i / by_samples), i % by_samples) * own[tokens - 1];
    out[i] = FindLastStart(tokens, 0, [&](int64_t id) { return own[id - 1] < goal ? 0 : 1; });
  });
}

template <typename T>
void DrawWithoutReplacement(Stream& stream, const Weights<T> weights, uint64_t seed, int64_t samples,
                            int64_t* out) {
  auto* earliness = stream.Scratch<double>(weights.size());
  ForEach(stream, weights.size(), [=] __device__(int64_t i) {
    earliness[i] =
        Earliness(weights.values[i], FractionAt(SplitMix(seed, i / weights.tokens), i % weights.tokens));
  });
  const SortedRows<double> sorted(stream, earliness, weights.rows, weights.tokens.value(), samples,
                                  /*descending=*/true);
  stream.Copy(out, Device::kCuda, sorted.positions, Device::kCuda, weights.rows * samples * sizeof(int64_t));
}

template <typename T>
void Multinomial(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const int64_t samples = ctx.Int("num_samples");
  const bool replaces = ctx.Bool("replacement") || samples == 1;
  const Weights<T> weights = ReadWeights<T>(stream, ctx.Input("X"));
  const int64_t tokens = weights.tokens.value();
  const FaultSite fault = stream.ExpectFault(kTooFewWeights);
  ForEachTeam(stream, weights.rows, ThreadsForLane({weights.rows, tokens, 1}),
              [=] __device__(const Team& team, int64_t row) {
                const int64_t possible = team.Reduce<Sum<int64_t>>(
                    tokens, [&](int64_t id) { return weights.values[row * tokens + id] > 0 ? 1 : 0; });
                if (possible < (replaces ? 1 : samples)) fault.Report(row, possible, samples);
              });
  (replaces ? DrawWithReplacement<T> : DrawWithoutReplacement<T>)(stream, weights, ctx.NextSeed(), samples,
                                                                  Out<int64_t>(ctx, "Out"));
}

template <typename T>
struct Ranking {
  constexpr int64_t size() const { return sorted.width; }
  constexpr double WeightAt(int64_t rank) const { return sorted.ValueAt(row, rank); }

  const SortedRows<T>& sorted;
  int64_t row;
};

// Outputs that list tokens and their weights. Either may be unwanted.
template <typename T>
struct Listing {
  __device__ void Store(int64_t at, const Ranking<T>& ranking, int64_t rank) const {
    if (weights != nullptr) weights[at] = ranking.sorted.ValueAt(ranking.row, rank);
    if (ids != nullptr) ids[at] = ranking.sorted.PositionAt(ranking.row, rank);
  }

  T* weights;
  int64_t* ids;
};

template <typename T>
void TopP(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Weights<T> weights = ReadWeights<T>(stream, ctx.Input("x"));
  const int64_t tokens = weights.tokens.value();
  const SortedRows<T> sorted(stream, weights.values, weights.rows, tokens, tokens, /*descending=*/true);
  const Tensor* seed_tensor = ctx.OptionalInput("topp_seed");
  const int64_t* seeds = seed_tensor != nullptr ? ElementsAs<int64_t>(stream, *seed_tensor) : nullptr;
  const bool is_fixed = seeds != nullptr || ctx.Int("seed") != -1;
  const uint64_t seed = is_fixed ? ctx.Int("seed") : ctx.NextSeed();
  const bool is_truncated = ctx.String("mode") == "truncated";
  const int64_t k = ctx.Int("k");
  const T* ps = In<T>(ctx, "ps");
  const T* thresholds = OptionalIn<T>(ctx, "threshold");
  const Listing<T> drawn{Out<T>(ctx, "out"), Out<int64_t>(ctx, "ids")};
  const Listing<T> likeliest{Out<T>(ctx, "topk_scores"), Out<int64_t>(ctx, "topk_ids")};
  ForEach(stream, weights.rows, [=] __device__(int64_t row) {
    const Ranking<T> ranking{sorted, row};
    const Nucleus nucleus{ps[row], thresholds != nullptr ? thresholds[row] : 0, is_truncated};
    drawn.Store(
        row, ranking,
        nucleus.DrawRank(ranking, FractionAt(seeds != nullptr ? seeds[row] : seed, is_fixed ? 0 : row)));
    for (int64_t rank = 0; rank < k; ++rank) likeliest.Store(row * k + rank, ranking, rank);
  });
}

SCULL_REGISTER_TYPED_KERNEL(multinomial, Device::kCuda, Multinomial, float, double);
SCULL_REGISTER_TYPED_KERNEL(top_p_sampling, Device::kCuda, TopP, float, double);

}  // namespace
}  // namespace scull::cuda
