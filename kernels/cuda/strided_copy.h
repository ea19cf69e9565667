#pragma once

#include "kernels/cuda/launch.h"
#include "kernels/strided_view.h"

namespace scull::cuda {

// The views have the same sizes, apart from those of 1, and count in elements of `size` bytes.
void CopyStrided(Stream& stream, const void* from, const StridedView& source, void* to,
                 const StridedView& target, int64_t size);

inline void CopyStrided(Stream& stream, const Tensor& from, const StridedView& source, const Tensor& to,
                        const StridedView& target) {
  CopyStrided(stream, Elements<std::byte>(from), source, Elements<std::byte>(to), target,
              static_cast<int64_t>(SizeOf(to.dtype())));
}

// Packs a view's elements.
template <typename T>
void CopyFromView(Stream& stream, const T* from, const StridedView& source, T* to) {
  CopyStrided(stream, from, source, to, source.Packed(), sizeof(T));
}

inline void CopyTensor(Stream& stream, const Tensor& from, const Tensor& to) {
  stream.Copy(Elements<std::byte>(to), Device::kCuda, Elements<std::byte>(from), Device::kCuda,
              to.byte_size());
}

}  // namespace scull::cuda
