#pragma once

#include <span>

#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/copy_tensor.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/integers.h"
#include "scull/kernel.h"

// Marks the lambdas and functions that touch the elements of tensors. A lambda must capture by value.
#define SCULL_ON_DEVICE

// What the portable kernels are written with. The inner name keeps it apart from the CUDA backend's.
namespace scull::portable::inline on_cpu {

inline constexpr Device kDevice = Device::kCpu;

using cpu::Integers;

// Tells of a bad element. On a GPU the kernel goes on after Report, and must stay within its tensors.
class Fault {
 public:
  // `pattern` is a string literal, as for Format.
  Fault(const KernelContext& /*ctx*/, const char* pattern) : pattern_(pattern) {}

  void Report(auto... values) const { Fail(pattern_, values...); }

 private:
  const char* pattern_;
};

// The threads that work on one row or lane: here one, and on a GPU many, which all make the same calls.
struct Team {
  void Once(const auto& body) const { body(); }

  // In no particular order. What it stores, the whole team then sees.
  void ForEach(int64_t count, const auto& body) const {
    for (int64_t i = 0; i < count; ++i) body(i);
  }

  template <typename Combine>
  auto Reduce(int64_t count, const auto& term) const {
    auto result = Combine::Neutral();
    for (int64_t i = 0; i < count; ++i) result = Combine::Of(result, term(i));
    return result;
  }
};

// Calls body(i) for each i in [0, count), in no particular order. Each takes as long as `cost` multiplies.
void ForEach(const KernelContext& ctx, int64_t count, int64_t cost, const auto& body) {
  // Inlined, the loop would be compiled twice: for one thread, and for several.
  ctx.cpu().ParallelFor(
      count, cpu::GrainForMultiplies(cost), [&](const Part& part) __attribute__((noinline)) {
        const auto own = body;  // No store can alias a copy, so its captures stay in registers.
        for (int64_t i = part.begin, end = part.end; i < end; ++i) own(i);
      });
}

// Calls body(team, i) likewise. A team's loops have about `width` turns, each of that cost.
void ForEachTeam(const KernelContext& ctx, int64_t count, int64_t width, int64_t cost, const auto& body) {
  ForEach(ctx, count, width * cost, [=](int64_t i) { body(Team(), i); });
}

template <typename T>
T* Scratch(const KernelContext& ctx, int64_t count) {
  return ctx.cpu().Scratch<T>(count);
}

// A table from the host, where the device can read it.
template <typename T>
const T* Upload(const KernelContext& /*ctx*/, std::span<const T> table) {
  return table.data();
}

// Has write(elements) fill a tensor, through memory of the host.
template <typename T>
void WriteFromHost(const KernelContext& /*ctx*/, Tensor& tensor, const auto& write) {
  write(std::span(tensor.data<T>(), tensor.size()));
}

inline void Copy(const KernelContext& ctx, const Tensor& from, Tensor& to) {
  cpu::CopyTensor(ctx.cpu(), from, to);
}
inline void Cast(const KernelContext& ctx, const Tensor& from, Tensor& to) {
  cpu::CastTensor(ctx.cpu(), from, to);
}

}  // namespace scull::portable::inline on_cpu
