#pragma once

#include <span>

#include "kernels/cuda/casting.h"
#include "kernels/cuda/strided_copy.h"
#include "kernels/cuda/team.h"

#define SCULL_ON_DEVICE __device__

// The twin of kernels/cpu/portable.h, which says what these do.
namespace scull::portable::inline on_cuda {

inline constexpr Device kDevice = Device::kCuda;

using cuda::Integers, cuda::Team;

struct Fault : cuda::FaultSite {
  Fault(const KernelContext& ctx, const char* text) : FaultSite(cuda::StreamOf(ctx).ExpectFault(text)) {}
};

void ForEach(const KernelContext& ctx, int64_t count, int64_t /*cost*/, const auto& body) {
  cuda::ForEach(cuda::StreamOf(ctx), count, body);
}

void ForEachTeam(const KernelContext& ctx, int64_t count, int64_t width, int64_t /*cost*/, const auto& body) {
  cuda::ForEachTeam(cuda::StreamOf(ctx), count, cuda::DivideRoundingUp(width, cuda::kLoadsAtOnce), body);
}

template <typename T>
T* Scratch(const KernelContext& ctx, int64_t count) {
  return ctx.cuda().Scratch<T>(count);
}

template <typename T>
const T* Upload(const KernelContext& ctx, std::span<const T> table) {
  return ctx.cuda().Upload(table);
}

template <typename T>
void WriteFromHost(const KernelContext& ctx, Tensor& tensor, const auto& write) {
  const std::span elements(ctx.cpu().Scratch<T>(tensor.size()), tensor.size());
  write(elements);
  cuda::StreamOf(ctx).Copy(cuda::Elements<T>(tensor), kDevice, elements.data(), Device::kCpu,
                           tensor.byte_size());
}

inline void Copy(const KernelContext& ctx, const Tensor& from, Tensor& to) {
  cuda::CopyTensor(cuda::StreamOf(ctx), from, to);
}

inline void Cast(const KernelContext& ctx, const Tensor& from, Tensor& to) {
  cuda::Cast(cuda::StreamOf(ctx), from, to.dtype(), cuda::Elements<std::byte>(to));
}

}  // namespace scull::portable::inline on_cuda
