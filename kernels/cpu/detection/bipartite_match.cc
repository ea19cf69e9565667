#include "kernels/cpu/detection/suppression.h"
#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/scratch_memory.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void Match(const KernelContext& ctx, const T* matrix, int64_t rows, int64_t columns, int32_t* matches,
           T* entries) {
  const CpuContext::ScratchScope scope(ctx.cpu());
  ScratchMemory memory(ctx.cpu());
  Detections pairs(&memory);  // A label is a column, and a box a row.
  for (int64_t i = 0; i < rows * columns; ++i) {
    if (matrix[i] >= static_cast<T>(1e-6)) pairs.push_back({matrix[i], i % columns, i / columns});
  }
  KeepBest(pairs, -1);
  const auto take = [&](const Detection& pair) {
    matches[pair.label] = static_cast<int32_t>(pair.box);
    entries[pair.label] = static_cast<T>(pair.score);
  };
  std::pmr::vector<bool> is_taken(rows, false, &memory);
  for (const Detection& pair : pairs) {
    if (matches[pair.label] >= 0 || is_taken[pair.box]) continue;
    take(pair);
    is_taken[pair.box] = true;
  }
  if (ctx.String("match_type") != "per_prediction") return;
  const double threshold = ctx.Float("dist_threshold");
  for (const Detection& pair : pairs) {
    if (matches[pair.label] < 0 && pair.score >= threshold) take(pair);
  }
}

template <typename T>
void BipartiteMatch(KernelContext& ctx) {
  const Tensor& matrix = ctx.Input("DistMat");
  const int64_t columns = matrix.shape()[1];
  const std::array<int64_t, 2> whole{0, matrix.shape()[0]};
  const auto offsets = matrix.lod().empty() ? std::span<const int64_t>(whole) : matrix.lod().back();
  Tensor& matches = ctx.Output("ColToRowMatchIndices");
  Tensor& entries = ctx.Output("ColToRowMatchDist");
  FillTensor(ctx.cpu(), -1, matches);
  FillTensor(ctx.cpu(), 0, entries);
  for (int64_t i = 0; i < matches.shape()[0]; ++i) {
    Match(ctx, matrix.data<T>() + offsets[i] * columns, offsets[i + 1] - offsets[i], columns,
          matches.data<int32_t>() + i * columns, entries.data<T>() + i * columns);
  }
}

SCULL_REGISTER_TYPED_KERNEL(bipartite_match, Device::kCpu, BipartiteMatch, float, double);

}  // namespace
}  // namespace scull::cpu
