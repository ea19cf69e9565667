#pragma once

#include <bit>

#include "kernels/cuda/fold.h"
#include "kernels/cuda/launch.h"

// Kernels in which several threads work on one lane. tests/host_device has a stand-in for this file.
namespace scull::cuda {

inline constexpr int kLargestTeam = 1024;

// A part of a warp, or a whole block. All its threads make the same calls.
class Team {
 public:
  __device__ Team(int size, void* memory) : size_(size), rank_(threadIdx.x & (size - 1)), memory_(memory) {}

  // What ForEachTeam was asked to set aside for each team. It starts uninitialized.
  template <typename T>
  __device__ T* memory() const {
    return static_cast<T*>(memory_);
  }

  template <typename Body>
  __device__ void Once(const Body& body) const {
    if (rank_ == 0) body();
  }

  // These two are as the free functions of their names. What they store, the whole team then sees.
  template <typename Body>
  __device__ void ForEach(int64_t count, const Body& body) const {
    for (int64_t i = rank_; i < count; i += size_) body(i);
    Meet();
  }

  template <typename Load, typename Store>
  __device__ void LoadAndStore(int64_t count, const Load& load, const Store& store) const {
    for (int64_t first = rank_; first < count; first += kLoadsAtOnce * size_)
      LoadAndStoreBatch(first, size_, count, load, store);
    Meet();
  }

  // Gives each thread the combination of term(i) over [0, count),
  // whose order must not matter but for rounding.
  template <typename Combine, typename Term>
  __device__ auto Reduce(int64_t count, const Term& term) const {
    auto result = AcrossWarp<Combine>(Fold<Combine>(rank_, count, size_, term));
    if (size_ <= kWarpSize) return result;
    __shared__ decltype(result) of_warps[kLargestTeam / kWarpSize];
    const int in_warp = rank_ % kWarpSize;
    __syncthreads();  // The last call's have been read.
    if (in_warp == 0) of_warps[rank_ / kWarpSize] = result;
    __syncthreads();
    return AcrossWarp<Combine>(in_warp < size_ / kWarpSize ? of_warps[in_warp] : Combine::Neutral());
  }

 private:
  __device__ void Meet() const { size_ > kWarpSize ? __syncthreads() : __syncwarp(Members()); }

  __device__ unsigned Members() const {
    return size_ >= kWarpSize ? ~0U : ((1U << size_) - 1) << (threadIdx.x % kWarpSize - rank_);
  }

  template <typename Combine, typename T>
  __device__ T AcrossWarp(T value) const {
    const unsigned members = Members();
#pragma unroll
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      if (distance < size_) value = Combine::Of(value, __shfl_xor_sync(members, value, distance));
    }
    return value;
  }

  int size_;
  int rank_;
  void* memory_;
};

template <typename Body>
__global__ void __launch_bounds__(kLargestTeam)
    RunTeams(int64_t count, int size_log, int bytes, const __grid_constant__ Body body) {
  extern __shared__ uint64_t memory[];
  const int own = threadIdx.x >> size_log;
  const int64_t in_block = blockDim.x >> size_log;
  const Team team(1 << size_log, reinterpret_cast<std::byte*>(memory) + own * bytes);
#pragma unroll 1
  for (int64_t i = blockIdx.x * in_block + own; i < count; i += gridDim.x * in_block) body(team, i);
}

// Queues body(team, i) for each i in [0, count). A team has about `threads` threads, and `bytes` of memory,
// which is at most 32 KB, and at most 256 for each thread.
template <typename Body>
void ForEachTeam(Stream& stream, int64_t count, int64_t threads, const Body& body, int64_t bytes = 0) {
  constexpr int kBlockOfSmallTeams = 128;
  const unsigned size = std::bit_ceil(static_cast<unsigned>(std::clamp<int64_t>(threads, 1, kLargestTeam)));
  const unsigned in_block = size > kWarpSize ? 1 : kBlockOfSmallTeams / size;
  Launch(stream, {DivideRoundingUp(count, in_block), in_block * size, in_block * bytes}, RunTeams<Body>,
         count, std::countr_zero(size), static_cast<int>(bytes), body);
}

}  // namespace scull::cuda
