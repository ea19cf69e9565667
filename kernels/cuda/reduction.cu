#include "kernels/cuda/reduction.h"

namespace scull::cuda {

template <typename T>
void SumToShape(Stream& stream, const T* terms, const Shape& from, const Shape& to, T* sums) {
  if (from == to) return stream.Copy(sums, Device::kCuda, terms, Device::kCuda, to.Count() * sizeof(T));
  ReduceToShape<Sum<T>>(stream, Load<T>{terms}, from, to, sums);
}

template void SumToShape(Stream&, const float*, const Shape&, const Shape&, float*);
template void SumToShape(Stream&, const double*, const Shape&, const Shape&, double*);
template void SumToShape(Stream&, const int32_t*, const Shape&, const Shape&, int32_t*);
template void SumToShape(Stream&, const int64_t*, const Shape&, const Shape&, int64_t*);

}  // namespace scull::cuda
