#include "kernels/cuda/casting.h"

#include "framework/elements.h"
#include "kernels/complex_kernels.h"
#include "kernels/narrowing.h"

namespace scull::cuda {
namespace {

// All threads take the same branch, so one kernel serves all pairs of dtypes.
template <typename Wide>
__device__ Wide Widen(const void* elements, DType dtype, int64_t i) {
  switch (dtype) {
    case DType::kFloat32: return static_cast<Wide>(static_cast<const float*>(elements)[i]);
    case DType::kFloat64: return static_cast<Wide>(static_cast<const double*>(elements)[i]);
    case DType::kComplex64: return static_cast<Wide>(static_cast<const float*>(elements)[2 * i]);
    case DType::kComplex128: return static_cast<Wide>(static_cast<const double*>(elements)[2 * i]);
    case DType::kBool: return static_cast<const uint8_t*>(elements)[i] != 0 ? 1 : 0;
    case DType::kUInt8: return static_cast<const uint8_t*>(elements)[i];
    case DType::kInt8:
      return static_cast<const int8_t*>(elements)[i];  // NOLINT(*-signed-char-misuse): it is a number.
    case DType::kInt16: return static_cast<const int16_t*>(elements)[i];
    case DType::kInt32: return static_cast<const int32_t*>(elements)[i];
    default: return static_cast<Wide>(static_cast<const int64_t*>(elements)[i]);
  }
}

template <typename To, typename Wide>
__device__ void Put(void* elements, int64_t i, Wide value) {
  static_cast<To*>(elements)[i] = Narrow<To>(value);
}

template <typename Part, typename Wide>
__device__ void PutComplex(void* elements, int64_t i, Wide real) {
  Put<Part>(elements, 2 * i, real);
  Put<Part>(elements, 2 * i + 1, 0);
}

template <typename Wide>
void CastThrough(Stream& stream, const Tensor& from, DType dtype, void* to) {
  const void* source = Elements<std::byte>(from);
  const DType own = from.dtype();
  const auto store = [=] __device__(int64_t i, Wide value) {
    switch (dtype) {
      case DType::kFloat32: return Put<float>(to, i, value);
      case DType::kFloat64: return Put<double>(to, i, value);
      case DType::kComplex64: return PutComplex<float>(to, i, value);
      case DType::kComplex128: return PutComplex<double>(to, i, value);
      case DType::kBool: return Put<bool>(to, i, value);
      case DType::kUInt8: return Put<uint8_t>(to, i, value);
      case DType::kInt8: return Put<int8_t>(to, i, value);
      case DType::kInt16: return Put<int16_t>(to, i, value);
      case DType::kInt32: return Put<int32_t>(to, i, value);
      default: return Put<int64_t>(to, i, value);
    }
  };
  LoadAndStore(stream, from.size(), [=] __device__(int64_t i) { return Widen<Wide>(source, own, i); }, store);
}

void CastComplexToBool(Stream& stream, const Tensor& from, bool* to) {
  const bool* parts = ElementsAs<bool>(stream, PartsOf(from));
  Tabulate(stream, from.size(), to, [=] __device__(int64_t i) { return parts[2 * i] || parts[2 * i + 1]; });
}

template <typename T>
void CastKernel(KernelContext& ctx) {
  Cast(StreamOf(ctx), ctx.Input("X"), ctx.Output("Out").dtype(), Out<std::byte>(ctx, "Out"));
}

SCULL_REGISTER_TYPED_KERNEL(cast, Device::kCuda, CastKernel, float, double, bool, uint8_t, int8_t, int16_t,
                            int32_t, int64_t);
SCULL_REGISTER_COMPLEX_KERNEL(cast, Device::kCuda, CastKernel);

}  // namespace

void Cast(Stream& stream, const Tensor& from, DType dtype, void* to) {
  const bool is_complex = IsComplex(from.dtype());
  if (is_complex && IsComplex(dtype)) return Cast(stream, PartsOf(from), PartOf(dtype), to);
  if (is_complex && dtype == DType::kBool) return CastComplexToBool(stream, from, static_cast<bool*>(to));
  SCULL_CHECK(internal::IsPlain(PartOf(from.dtype())) && internal::IsPlain(PartOf(dtype)),
              "CUDA cannot cast {} to {}", from.dtype(), dtype);
  IsFloat(PartOf(from.dtype())) ? CastThrough<double>(stream, from, dtype, to)
                                : CastThrough<int64_t>(stream, from, dtype, to);
}

}  // namespace scull::cuda
