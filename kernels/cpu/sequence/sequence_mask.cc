#include "framework/elements.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/copies.h"
#include "kernels/mask_length.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void ReferenceSequenceMask(KernelContext& ctx) {
  const T* lengths = ctx.Input("X").data<T>();
  Tensor& mask = ctx.Output("Y");
  const int64_t width = mask.shape().back();
  for (int64_t element = 0; element < mask.size(); ++element) {
    const T length = lengths[element / width];
    const bool is_inside = static_cast<Number>(element % width) < static_cast<Number>(length);
    StoreNumber(is_inside ? 1 : 0, mask.dtype(), mask.bytes() + element * SizeOf(mask.dtype()));
  }
}

template <typename T>
void SequenceMask(KernelContext& ctx) {
  constexpr int64_t kRowsAtOnce = 256;
  const Tensor& x = ctx.Input("X");
  const T* lengths = x.data<T>();
  Tensor& mask = ctx.Output("Y");
  const int64_t width = mask.shape().back();
  const auto element_size = static_cast<int64_t>(SizeOf(mask.dtype()));
  const int64_t row_bytes = width * element_size;
  std::array<std::byte, 8> one{};
  StoreNumber(1, mask.dtype(), one.data());

  ctx.cpu().ParallelFor(x.size(), GrainForBytes(row_bytes), [&](const Part& part) {
    std::array<int64_t, kRowsAtOnce> prefixes;
    for (int64_t first = part.begin; first < part.end; first += kRowsAtOnce) {
      const int64_t rows = std::min(kRowsAtOnce, part.end - first);
      for (int64_t row = 0; row < rows; ++row)
        prefixes[row] = CountOnes(lengths[first + row], width) * element_size;
      FillPrefixes(one.data(), element_size, std::span(prefixes).first(rows),
                   mask.bytes() + first * row_bytes, row_bytes);
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(sequence_mask, Device::kCpu, ReferenceSequenceMask, int32_t, int64_t, float,
                            double);
SCULL_REGISTER_TYPED_KERNEL(sequence_mask, Device::kCpu, SequenceMask, int32_t, int64_t, float, double)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
