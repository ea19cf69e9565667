#include "kernels/cuda/small_table.h"
#include "kernels/cuda/team.h"
#include "kernels/cuda/tensors.h"

namespace scull::cuda {
namespace {

// One image's matrix, and what each of its columns is paired with.
template <typename T>
struct Matching {
  // Entries that pair nothing count as 0.
  __device__ T Entry(int64_t row, int64_t column) const {
    const T entry = matrix[row * columns + column];
    return entry >= static_cast<T>(1e-6) ? entry : 0;
  }

  __device__ void Pair(int64_t row, int64_t column) const {
    matches[column] = static_cast<int32_t>(row);
    entries[column] = Entry(row, column);
  }

  // Of equal entries it takes that in the first column, and there in the first row.
  __device__ bool PairLargest(const Team& team) const {
    const auto open = [&](int64_t i) {
      return matches[i / rows] < 0 && !is_taken[i % rows] ? Entry(i % rows, i / rows) : 0;
    };
    const int64_t size = rows * columns;
    const T largest = team.Reduce<Max<T>>(size, open);
    if (!(largest > 0)) return false;
    const int64_t first =
        team.Reduce<Extreme<int64_t, false>>(size, [&](int64_t i) { return open(i) == largest ? i : size; });
    team.ForEach(1, [&](int64_t /*only*/) {
      Pair(first % rows, first / rows);
      is_taken[first % rows] = true;
    });
    return true;
  }

  __device__ void PairLeftOver(int64_t column, double threshold) const {
    if (matches[column] >= 0 || rows == 0) return;
    int64_t best = 0;
    for (int64_t row = 1; row < rows; ++row) best = Entry(row, column) > Entry(best, column) ? row : best;
    if (Entry(best, column) > 0 && Entry(best, column) >= threshold) Pair(best, column);
  }

  const T* matrix;
  int64_t rows;
  int64_t columns;
  bool* is_taken;
  int32_t* matches;
  T* entries;
};

template <typename T>
void BipartiteMatch(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Tensor& input = ctx.Input("DistMat");
  const int64_t columns = input.shape()[1];
  const std::array<int64_t, 2> whole{0, input.shape()[0]};
  const SmallTable<int64_t> offsets(
      stream, input.lod().empty() ? std::span<const int64_t>(whole) : input.lod().back());
  const bool pairs_left_overs = ctx.String("match_type") == "per_prediction";
  const double threshold = ctx.Float("dist_threshold");
  const T* matrix = Elements<T>(input);
  bool* is_taken = ScratchZeros<bool>(stream, input.shape()[0]);
  auto* matches = Out<int32_t>(ctx, "ColToRowMatchIndices");
  T* entries = Out<T>(ctx, "ColToRowMatchDist");
  ForEachTeam(stream, offsets.size() - 1, columns, [=] __device__(const Team& team, int64_t i) {
    const Matching<T> matching{
        matrix + offsets[i] * columns, offsets[i + 1] - offsets[i], columns,
        is_taken + offsets[i],         matches + i * columns,       entries + i * columns};
    team.ForEach(columns, [&](int64_t column) {
      matching.matches[column] = -1;
      matching.entries[column] = 0;
    });
    while (matching.PairLargest(team)) continue;
    if (pairs_left_overs)
      team.ForEach(columns, [&](int64_t column) { matching.PairLeftOver(column, threshold); });
  });
}

SCULL_REGISTER_TYPED_KERNEL(bipartite_match, Device::kCuda, BipartiteMatch, float, double);

}  // namespace
}  // namespace scull::cuda
