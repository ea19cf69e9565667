#include "operators/image/resize_shape.h"

#include <optional>

#include "framework/elements.h"
#include "operators/image/image_shapes.h"

namespace scull::internal {
namespace {

constexpr int64_t kLargestSide = int64_t{1} << 30;

Resampling ReadResampling(const OpContext& ctx) {
  const std::string& method = ctx.String("interp_method");
  const Shape& shape = ctx.Input("X").shape();
  const int rank = shape.rank();
  if (method == "nearest" && (rank == 4 || rank == 5)) return Resampling::kNearest;
  if (method == "bicubic" && rank == 4) return Resampling::kCubic;
  SCULL_CHECK((method == "linear" && rank == 3) || (method == "bilinear" && rank == 4) ||
                  (method == "trilinear" && rank == 5),
              "interp_method must be linear at rank 3, bilinear, bicubic or nearest at rank 4, and trilinear "
              "or nearest at rank 5, but is '{}' for an X of shape {}",
              method, shape);
  return Resampling::kLinear;
}

// Reads, from whichever tensor or attribute prevails, the sizes of X's `count` spatial axes.
class SizeReader {
 public:
  SizeReader(const OpContext& ctx, InterpVersion version, bool is_run_time, int count)
      : ctx_(ctx), version_(version), is_run_time_(is_run_time), count_(count) {}

  ResizeShape::Axis Read(int axis, int64_t inputs) const {
    if (const auto entries = ctx_.Inputs("SizeTensor"); !entries.empty()) {
      SCULL_CHECK(std::ssize(entries) == count_, "SizeTensor must have {} tensors, but has {}", count_,
                  entries.size());
      return {inputs, SizeIn(*entries[axis], "SizeTensor", 1, 0)};
    }
    const std::optional<float> scale = Scale(axis);
    const float spacing = version_ == InterpVersion::kSecond ? scale.value_or(0) : 0;
    if (const Tensor* sizes = ctx_.OptionalInput("OutSize"))
      return {inputs, SizeIn(*sizes, "OutSize", count_, axis), spacing};
    if (scale == 0.0F) {
      constexpr std::array<Name, 3> kNames{"out_d", "out_h", "out_w"};
      return {inputs, Checked(ctx_.Int(kNames[3 - count_ + axis]))};
    }
    if (!scale || inputs == kUnknownSize) return {inputs, kUnknownSize};
    return {inputs, Checked(static_cast<float>(inputs) * *scale), spacing};
  }

 private:
  static int64_t Checked(Number size) {
    SCULL_CHECK(size >= 1 && size <= kLargestSide, "each side of Out must be from 1 to 2^30, but one is {}",
                SpellNumber(size));
    return static_cast<int64_t>(size);
  }

  int64_t SizeIn(const Tensor& tensor, const char* slot, int count, int index) const {
    SCULL_CHECK((tensor.dtype() == DType::kInt32 || tensor.dtype() == DType::kInt64) &&
                    Agree(tensor.shape().Count(), count),
                "{} must hold {} of int32 or int64, but is {}", slot, count, tensor.type());
    return is_run_time_ ? Checked(ReadElement(tensor, index)) : kUnknownSize;
  }

  // 0 if there is none, and nothing if only the run can tell.
  std::optional<float> Scale(int axis) const {
    const bool is_first = version_ == InterpVersion::kFirst;
    float scale = 0;
    if (const Tensor* scales = ctx_.OptionalInput("Scale")) {
      if (!is_run_time_) return std::nullopt;
      SCULL_CHECK(IsReal(scales->dtype()) && (scales->size() == 1 || scales->size() == count_),
                  "Scale must hold 1 or {} numbers, but is {}", count_, scales->type());
      scale = static_cast<float>(ReadElement(*scales, is_first || scales->size() == 1 ? 0 : axis));
    } else if (const std::span<const double> listed = ctx_.Floats("scale"); is_first) {
      scale = static_cast<float>(listed[0]);
    } else if (std::ssize(listed) >= count_) {
      scale = static_cast<float>(listed[axis]);
    } else {
      return 0;
    }
    SCULL_CHECK(is_first || scale > 0, "a scale must be positive, but is {}", scale);
    return scale > 0 ? scale : 0;
  }

  const OpContext& ctx_;
  InterpVersion version_;
  bool is_run_time_;
  int count_;
};

}  // namespace

ResizeShape::ResizeShape(const OpContext& ctx, InterpVersion version, bool is_run_time)
    : resampling(ReadResampling(ctx)),
      channels_last(IsChannelsLast(ctx, "data_layout")),
      output(ctx.Input("X").shape()) {
  const int count = output.rank() - 2;
  const SizeReader reader(ctx, version, is_run_time, count);
  for (int axis = 0; axis < count; ++axis) {
    int64_t& side = output[axis + (channels_last ? 1 : 2)];
    SCULL_CHECK(side != 0, "X's images have no pixels: its shape is {}", ctx.Input("X").shape());
    side = (axes[3 - count + axis] = reader.Read(axis, side)).outputs;
  }
}

}  // namespace scull::internal
