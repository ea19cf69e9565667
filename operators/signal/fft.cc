#include <bitset>

#include "framework/compose.h"
#include "operators/complex_rules.h"
#include "operators/shape_rules.h"
#include "operators/signal/framing.h"

namespace scull::operators {
namespace {

// The library counts in int, and a length with a large prime factor is padded to up to four times as much.
constexpr int64_t kLongest = 1 << 27;

void CheckLength(int64_t length) {
  SCULL_CHECK(length == kUnknownSize || (length > 0 && length <= kLongest),
              "a transform must have from 1 to {} points, but has {}", kLongest, length);
}

// Returns the last of the axes.
int CheckTransform(const ShapeContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const std::string& normalization = ctx.String("normalization");
  SCULL_CHECK(normalization == "forward" || normalization == "backward" || normalization == "ortho",
              "normalization must be forward, backward or ortho, but is '{}'", normalization);
  SCULL_CHECK(!ctx.Ints("axes").empty(), "axes must not be empty");
  std::bitset<Shape::kMaxRank> listed;
  for (const int64_t entry : ctx.Ints("axes")) {
    const int axis = shape.ResolveAxis(entry);
    SCULL_CHECK(!listed[axis], "axes lists axis {} twice", axis);
    listed.set(axis);
    CheckLength(shape[axis]);
  }
  return shape.ResolveAxis(ctx.Ints("axes").back());
}

int64_t CountBins(const ShapeContext& ctx, int64_t length) {
  return ctx.Bool("onesided") && length != kUnknownSize ? length / 2 + 1 : length;
}

void InferComplexToComplex(ShapeContext& ctx) {
  CheckTransform(ctx);
  ctx.SetOutput("Out", {ComplexX(ctx).dtype(), ctx.Input("X").shape()});
}

void InferRealToComplex(ShapeContext& ctx) {
  const int last = CheckTransform(ctx);
  Shape shape = ctx.Input("X").shape();
  shape[last] = CountBins(ctx, shape[last]);
  ctx.SetOutput("Out", {ComplexOf(RealX(ctx).dtype()), shape});
}

void InferComplexToReal(ShapeContext& ctx) {
  const int last = CheckTransform(ctx);
  Shape shape = ctx.Input("X").shape();
  const int64_t length = ctx.Int("last_dim_size");
  SCULL_CHECK(length >= 0, "last_dim_size must be at least 0, but is {}", length);
  if (length > 0 || shape[last] != kUnknownSize) shape[last] = length > 0 ? length : 2 * (shape[last] - 1);
  CheckLength(shape[last]);
  ctx.SetOutput("Out", {PartOf(ComplexX(ctx).dtype()), shape});
}

void InferStft(ShapeContext& ctx) {
  CheckRank(ctx, "X", 2);
  const Tensor& x = RealX(ctx);
  const int64_t length = ctx.Int("n_fft");
  Shape shape = FrameSignal(x.shape(), length, ctx.Int("hop_length"), -1).frames();
  CheckType(ctx, "Window", {x.dtype(), {length}});
  shape[1] = CountBins(ctx, length);
  ctx.SetOutput("Out", {ComplexOf(x.dtype()), shape});
}

void LowerStft(Builder& b) {
  const Value frames = b.CallAlike("frame", {}, {{"frame_length", b.Attr("n_fft")}});
  b.Become(
      "fft_r2c", {{"X", frames * Unsqueeze(b["Window"], {1})}},
      {{"axes", Axes{1}}, {"normalization", b.Bool("normalized") ? "ortho" : "backward"}, {"forward", true}});
}

void DeclareTransform(OpSchema& schema) {
  schema.Input("X")
      .Output("Out")
      .RequiredAttr("axes", AttrType::kLongs)
      .RequiredAttr("normalization", AttrType::kString)
      .RequiredAttr("forward", AttrType::kBool)
      .InPir();
}

SCULL_REGISTER_OP(fft_c2c)
    .Doc(
        "The discrete Fourier transform of X along the axes, or its inverse if `forward` is false. "
        "`normalization` names the direction that divides by the number of points, forward or backward; with "
        "ortho, both divide by its square root.")
    .With(DeclareTransform)
    .InferShape(InferComplexToComplex);

SCULL_REGISTER_OP(fft_r2c)
    .Doc(
        "fft_c2c of real numbers. With `onesided`, the last of the axes keeps only its first n / 2 + 1 bins.")
    .With(DeclareTransform)
    .RequiredAttr("onesided", AttrType::kBool)
    .InferShape(InferRealToComplex);

SCULL_REGISTER_OP(fft_c2r)
    .Doc(
        "fft_c2c of a spectrum with conjugate symmetry, whose first half X holds along the last of the axes. "
        "The result is real, and has last_dim_size points there; 0 stands for twice one less than X's size.")
    .With(DeclareTransform)
    .Attr("last_dim_size", int64_t{0})
    .InferShape(InferComplexToReal);

SCULL_REGISTER_OP(stft)
    .Doc(
        "The short-time Fourier transform [signals, bins, frames] of X [signals, samples]: fft_r2c of frames "
        "of "
        "n_fft samples, each times Window. With `normalized`, it is divided by the square root of n_fft.")
    .Input("X")
    .Input("Window")
    .Output("Out")
    .RequiredAttr("n_fft", AttrType::kInt)
    .RequiredAttr("hop_length", AttrType::kInt)
    .RequiredAttr("normalized", AttrType::kBool)
    .RequiredAttr("onesided", AttrType::kBool)
    .InferShape(InferStft)
    .LowersTo(LowerStft)
    .InPir();

}  // namespace
}  // namespace scull::operators
