#include "kernels/cpu/optimizer/sweeps.h"

#include <tuple>

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/optimizer/sweeps.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

// No turn of the loop reads what another writes. Clang finds that out as it runs.
#if HWY_COMPILER_CLANG
#define SCULL_INDEPENDENT
#else
#define SCULL_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// The rules are scalar code, as the GPU shares them. The compiler vectorizes them here.
template <typename Rule, typename T, typename GradAt>
HWY_INLINE void Apply(const Rule rule, const update::Arrays<T> arrays, int64_t begin, int64_t end,
                      const GradAt& grad_at) {
  constexpr int64_t kLine = 64 / sizeof(T);
  int64_t line = begin;
  for (; line + kLine <= end; line += kLine) {
    for (size_t i = 0; i < Rule::kSlots.size(); ++i) PrefetchAhead(arrays[i] + line);
    SCULL_INDEPENDENT for (int64_t i = 0; i < kLine; ++i) rule(arrays, line + i, grad_at(line + i));
  }
  SCULL_INDEPENDENT for (int64_t at = line; at < end; ++at) rule(arrays, at, grad_at(at));
}

template <typename Rule, typename T = typename Rule::Element>
HWY_FLATTEN void SweepRange(const Rule& rule, update::Arrays<T> arrays, int64_t begin, int64_t end,
                            const T* grads) {
  if (grads == nullptr) return Apply(rule, arrays, begin, end, [](int64_t /*at*/) { return T{0}; });
  Apply(rule, arrays, begin, end, [=](int64_t at) { return grads[at - begin]; });
}

template <template <typename> typename... Rules>
constexpr std::tuple<Sweep<Rules<float>>...> kTable{SweepRange<Rules<float>>...};

const auto* SweepTable() {
  return &kTable<update::Sgd, update::Momentum, update::Adagrad, update::Adadelta, update::Adam,
                 update::AdamW>;
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

template <typename Rule>
Sweep<Rule> FastSweep() {
  return std::get<Sweep<Rule>>(*SCULL_BEST_VERSION(SweepTable)());
}

template Sweep<update::Sgd<float>> FastSweep();
template Sweep<update::Momentum<float>> FastSweep();
template Sweep<update::Adagrad<float>> FastSweep();
template Sweep<update::Adadelta<float>> FastSweep();
template Sweep<update::Adam<float>> FastSweep();
template Sweep<update::AdamW<float>> FastSweep();

}  // namespace scull::cpu
#endif
