#pragma once

#include "kernels/cpu/recurrent/sweep.h"

namespace scull::cpu {

// Each gradient is laid out like what it belongs to. Any pointer may be null.
template <typename T>
struct SweepGrads {
  struct OfProjection {
    T* matrix = nullptr;
    T* bias = nullptr;
  };
  struct OfState {
    const T* each_step = nullptr;
    int64_t stride = 0;
    const T* last = nullptr;
    T* initial = nullptr;
  };

  T* input = nullptr;  // This one is added to.
  OfProjection of_input{};
  OfProjection of_state{};
  OfProjection of_reset_state{};
  T* peepholes = nullptr;
  OfState hidden{};
  OfState memory{};
};

// Runs the sweep again, and then back through time. It may reorder the sequences.
template <typename T>
void SweepBack(CpuContext& cpu, const Sweep<T>& sweep, const SweepGrads<T>& grads,
               std::span<Sequence> sequences);

}  // namespace scull::cpu
