#include "kernels/cpu/math/complex_elements.h"

#include "kernels/cpu/broadcast_copy.h"
#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/strided_copy.h"

namespace scull::cpu {
namespace {

StridedView ViewOfPart(const Tensor& parts, int part) {
  return StridedView(parts.shape()).Narrow(1, part, 1);
}

void CastToBool(CpuContext& cpu, const Tensor& from, Tensor& to) {
  const Tensor parts = CastTo<bool>(cpu, PartsOf(from));
  const bool* is_set = parts.data<bool>();
  for (int64_t i = 0; i < to.size(); ++i) to.data<bool>()[i] = is_set[2 * i] || is_set[2 * i + 1];
}

}  // namespace

Tensor PartsOf(const Tensor& complex) {
  return Tensor::Wrap({PartOf(complex.dtype()), {complex.size(), 2}},
                      const_cast<std::byte*>(complex.bytes()));
}

void TakePart(CpuContext& cpu, const Tensor& complex, int part, Tensor& out) {
  const Tensor parts = PartsOf(complex);
  CopyFromView(cpu, parts, ViewOfPart(parts, part), out);
}

void FillRealOrComplex(CpuContext& cpu, Number value, Tensor& out) {
  if (!IsComplex(out.dtype())) return FillTensor(cpu, value, out);
  std::array<std::byte, sizeof(std::complex<double>)> element{};
  StoreNumber(value, PartOf(out.dtype()), element.data());
  if (out.size() > 0) BroadcastCopy(cpu, element.data(), Shape::Filled(out.rank(), 1), out);
}

void CastRealOrComplex(CpuContext& cpu, const Tensor& from, Tensor& to) {
  if (IsComplex(to.dtype())) {
    Tensor parts = PartsOf(to);
    if (IsComplex(from.dtype())) return CastTensor(cpu, PartsOf(from), parts);
    Tensor real = ScratchTensor(cpu, parts.dtype(), from.shape());
    CastTensor(cpu, from, real);
    return CopyToView(cpu, real, parts, ViewOfPart(parts, 0));
  }
  if (!IsComplex(from.dtype())) return CastTensor(cpu, from, to);
  if (to.dtype() == DType::kBool) return CastToBool(cpu, from, to);
  Tensor real = ScratchTensor(cpu, PartOf(from.dtype()), from.shape());
  TakePart(cpu, from, 0, real);
  CastTensor(cpu, real, to);
}

}  // namespace scull::cpu
