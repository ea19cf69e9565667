#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

#include "kernels/binary_functions.h"
#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/map_pairs.h"
#include "kernels/operand_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using binary::Equal, binary::NotEqual, binary::Ordered;

void CompareWith(KernelContext& ctx, Tensor (*cast)(CpuContext&, const Tensor&), PairLoop loop) {
  const Tensor x = cast(ctx.cpu(), ctx.Input("X"));
  const Tensor y = cast(ctx.cpu(), ctx.Input("Y"));
  MapPairs(ctx.cpu(), {x, y, OperandShapes(ctx)}, loop, ctx.Output("Out"));
}

template <typename Relation>
struct Comparison {
  template <typename T>
  static void Run(KernelContext& ctx) {
    using Wide = decltype(+T{});  // Narrow integers share the loop of int32.
    CompareWith(ctx, CastTo<Wide>, ResultLoop<Wide, Relation::template Of<Wide>>);
  }
};

void MapAligned(KernelContext& ctx, const Tensor& x, const Tensor& y, PairLoop loop) {
  MapPairs(ctx.cpu(), {x, y, AlignOperands(x.shape(), y.shape(), -1)}, loop, ctx.Output("Out"));
}

// A file may hold any byte for a bool, so bools are read as bytes.
template <typename Connective>
struct Connected {
  static bool OfTruths(uint8_t x, uint8_t y) { return Connective()(x != 0, y != 0); }
  template <typename Bits>
  static Bits OfBits(Bits x, Bits y) {
    return Connective()(x, y);
  }

  static void Logical(KernelContext& ctx) {
    MapAligned(ctx, CastTo<bool>(ctx.cpu(), ctx.Input("X")), CastTo<bool>(ctx.cpu(), ctx.Input("Y")),
               ResultLoop<uint8_t, OfTruths>);
  }

  template <typename T>
  static void Bitwise(KernelContext& ctx) {
    if constexpr (std::is_same_v<T, bool>) {
      Logical(ctx);
    } else {
      using Bits = std::make_unsigned_t<T>;
      MapAligned(ctx, ctx.Input("X"), ctx.Input("Y"), ResultLoop<Bits, OfBits<Bits>>);
    }
  }
};

void LogicalNot(KernelContext& ctx) {
  const Tensor x = CastTo<bool>(ctx.cpu(), ctx.Input("X"));
  std::transform(x.bytes(), x.bytes() + x.size(), ctx.Output("Out").data<bool>(),
                 [](std::byte truth) { return truth == std::byte{0}; });
}

void FlipBits(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  std::transform(x.bytes(), x.bytes() + x.byte_size(), ctx.Output("Out").bytes(), std::bit_not());
}

template <typename T>
void BitwiseNot(KernelContext& ctx) {
  (std::is_same_v<T, bool> ? LogicalNot : FlipBits)(ctx);
}

enum class Kind : uint8_t { kFinite, kInfinite, kNan };

template <Kind kKind>
struct Classification {
  template <typename T>
  static void Run(KernelContext& ctx) {
    const Tensor& x = ctx.Input("X");
    std::transform(x.data<T>(), x.data<T>() + x.size(), ctx.Output("Out").data<bool>(), [](T value) {
      return kKind == Kind::kFinite ? std::isfinite(value)
             : kKind == Kind::kNan  ? std::isnan(value)
                                    : std::isinf(value);
    });
  }
};

// Null stands for zeros.
template <size_t kSize>
void SelectSized(const std::byte* condition, const Tensor* x, const Tensor* y, const Part& part,
                 std::byte* out) {
  static constexpr std::array<std::byte, kSize> kZero{};
  const std::array sources{y == nullptr ? kZero.data() : y->bytes(),
                           x == nullptr ? kZero.data() : x->bytes()};
  const std::array<size_t, 2> steps{y == nullptr ? 0 : kSize, x == nullptr ? 0 : kSize};
  for (int64_t i = part.begin, end = part.end; i < end; ++i) {
    const bool chosen = condition[i] != std::byte{0};
    std::memcpy(out + i * kSize, sources[chosen] + i * steps[chosen], kSize);
  }
}

void Select(const KernelContext& ctx, const Tensor* x, const Tensor* y, Tensor& out) {
  const size_t size = SizeOf(out.dtype());
  const auto select = std::array{SelectSized<1>, SelectSized<2>, SelectSized<4>, SelectSized<8>,
                                 SelectSized<16>}[std::countr_zero(size)];
  const std::byte* condition = ctx.Input("Condition").bytes();
  ctx.cpu().ParallelFor(out.size(), GrainForBytes(size),
                        [&](const Part& part) { select(condition, x, y, part, out.bytes()); });
}

void Where(KernelContext& ctx) { Select(ctx, &ctx.Input("X"), &ctx.Input("Y"), ctx.Output("Out")); }

void WhereGrad(KernelContext& ctx) {
  if (Tensor* grad = ctx.OptionalOutput("X@GRAD")) Select(ctx, &ctx.Input("Out@GRAD"), nullptr, *grad);
  if (Tensor* grad = ctx.OptionalOutput("Y@GRAD")) Select(ctx, nullptr, &ctx.Input("Out@GRAD"), *grad);
}

#define SCULL_REGISTER_COMPARISON(op, relation)                                                          \
  SCULL_REGISTER_TYPED_KERNEL(op, Device::kCpu, Comparison<relation>::Run, float, double, bool, uint8_t, \
                              int8_t, int16_t, int32_t, int64_t)
#define SCULL_REGISTER_BITWISE(op, function) \
  SCULL_REGISTER_TYPED_KERNEL(op, Device::kCpu, function, bool, uint8_t, int8_t, int16_t, int32_t, int64_t)

SCULL_REGISTER_COMPARISON(equal, Equal);
SCULL_REGISTER_COMPARISON(not_equal, NotEqual);
SCULL_REGISTER_COMPARISON(less_than, Ordered<std::less<>>);
SCULL_REGISTER_COMPARISON(less_equal, Ordered<std::less_equal<>>);
SCULL_REGISTER_COMPARISON(greater_than, Ordered<std::greater<>>);
SCULL_REGISTER_COMPARISON(greater_equal, Ordered<std::greater_equal<>>);

SCULL_REGISTER_KERNEL(logical_and, Device::kCpu, Connected<std::bit_and<>>::Logical);
SCULL_REGISTER_KERNEL(logical_or, Device::kCpu, Connected<std::bit_or<>>::Logical);
SCULL_REGISTER_KERNEL(logical_xor, Device::kCpu, Connected<std::bit_xor<>>::Logical);
SCULL_REGISTER_KERNEL(logical_not, Device::kCpu, LogicalNot);

SCULL_REGISTER_BITWISE(bitwise_and, Connected<std::bit_and<>>::Bitwise);
SCULL_REGISTER_BITWISE(bitwise_or, Connected<std::bit_or<>>::Bitwise);
SCULL_REGISTER_BITWISE(bitwise_xor, Connected<std::bit_xor<>>::Bitwise);
SCULL_REGISTER_BITWISE(bitwise_not, BitwiseNot);

SCULL_REGISTER_TYPED_KERNEL(isfinite_v2, Device::kCpu, Classification<Kind::kFinite>::Run, float, double,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(isinf_v2, Device::kCpu, Classification<Kind::kInfinite>::Run, float, double,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(isnan_v2, Device::kCpu, Classification<Kind::kNan>::Run, float, double, int32_t,
                            int64_t);

SCULL_REGISTER_KERNEL(where, Device::kCpu, Where);
SCULL_REGISTER_KERNEL(where_grad, Device::kCpu, WhereGrad);

}  // namespace
}  // namespace scull::cpu
