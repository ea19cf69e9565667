#include <cmath>

#include "operators/image/resize_shape.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

using internal::InterpVersion;

template <InterpVersion kVersion>
void Infer(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const internal::ResizeShape resize(ctx, kVersion, ctx.is_run_time());
  SCULL_CHECK(resize.resampling == internal::Resampling::kNearest || x.dtype() == DType::kFloat32 ||
                  x.dtype() == DType::kFloat64,
              "X must be float32 or float64 unless interp_method is nearest, but is {}", x.dtype());
  const bool keeps_lod = ctx.OptionalInput("OutSize") != nullptr && ctx.Inputs("SizeTensor").empty();
  ctx.SetOutput("Out", {x.dtype(), resize.output, keeps_lod ? x.lod() : Lod()});
}

double CountBlendedPixels(const OpContext& ctx, const Tensor& out) {
  const std::string& method = ctx.String("interp_method");
  if (method == "nearest") return 0;
  return static_cast<double>(out.size()) * std::pow(method == "bicubic" ? 4 : 2, out.rank() - 2);
}

void DeclareSamples(OpSchema& schema) {
  schema.Attr("interp_method", "bilinear")
      .Attr("out_d", 0)
      .Attr("out_h", 0)
      .Attr("out_w", 0)
      .Attr("align_corners", true)
      .Attr("align_mode", 1);
}

void Declare(OpSchema& schema) {
  constexpr int kSetting = kOptional | kNoGradient | kReadByShapeRule;
  schema.Input("X")
      .Input("SizeTensor", kSetting | kList)
      .Input("OutSize", kSetting)
      .Input("Scale", kSetting)
      .Output("Out")
      .With(DeclareSamples)
      .Attr("data_layout", "NCHW")
      .Attr("centre_lone_samples", false)
      .LayoutAttr("data_layout")
      .Cost(CountBlendedPixels);
}

PirSpelling Spelled(std::string_view name) {
  return {.name = name,
          .operands = {"X", "OutSize", "SizeTensor", "Scale"},
          .renamed = {{"data_format", "data_layout"}}};
}

SCULL_REGISTER_OP(bilinear_interp_v2)
    .With(Declare)
    .Attr("scale", std::vector<float>())
    .InferShape(Infer<InterpVersion::kSecond>)
    .GradOp(Gradient::kLinear)
    .Doc(
        "Resizes the images X by interp_method: linear at rank 3; bilinear, bicubic or nearest at rank 4; "
        "trilinear or nearest at rank 5. The first that is present of SizeTensor, OutSize, Scale, scale and "
        "out_d, out_h, out_w gives the size. With align_corners, the first and last samples fall on X's. "
        "Otherwise samples lie 1 / scale, or X's side / Out's side, apart, and count from the pixels' "
        "centres for bicubic and for the linear methods with align_mode 0. A lone sample lies at the start "
        "of its axis, unless centre_lone_samples is set.")
    .InPir(Spelled("bilinear_interp"));
SCULL_REGISTER_OP(nearest_interp_v2).SameAs("bilinear_interp_v2").InPir(Spelled("nearest_interp"));
SCULL_REGISTER_OP(bicubic_interp_v2).SameAs("bilinear_interp_v2").InPir(Spelled("bicubic_interp"));
SCULL_REGISTER_OP(linear_interp_v2).SameAs("bilinear_interp_v2").InPir(Spelled("linear_interp"));
SCULL_REGISTER_OP(trilinear_interp_v2).SameAs("bilinear_interp_v2").InPir(Spelled("trilinear_interp"));

// With the names that the other interpolations have.
SCULL_REGISTER_OP(private_interp_antialias)
    .With(Declare)
    .Attr("scale", std::vector<float>())
    .InferShape([](ShapeContext& ctx) {
      const std::string& method = ctx.String("interp_method");
      SCULL_CHECK(method == "bilinear" || method == "bicubic",
                  "interp_method must be bilinear or bicubic, but is '{}'", method);
      Infer<InterpVersion::kSecond>(ctx);
    });

SCULL_REGISTER_OP(interp_antialias)
    .Doc(
        "As bilinear_interp_v2 for bilinear and bicubic, but where the image shrinks, the filter widens with "
        "the distance between the samples. Its weights inside the image add up to 1.")
    .Input("x")
    .Input("out_size", kOptional | kNoGradient)
    .Input("size_tensor", kOptional | kNoGradient | kList)
    .Input("scale_tensor", kOptional | kNoGradient)
    .Output("output")
    .With(DeclareSamples)
    .Attr("data_format", "NCHW")
    .Attr("scale", std::vector<double>())
    .LowersTo([](Builder& b) {
      b.Become("private_interp_antialias",
               {{"X", b["x"]},
                {"OutSize", b["out_size"]},
                {"SizeTensor", b.Inputs("size_tensor")},
                {"Scale", b["scale_tensor"]}},
               {{"data_layout", b.Attr("data_format")}});
    })
    .InPir();

SCULL_REGISTER_OP(bilinear_interp)
    .Doc(
        "bilinear_interp_v2 with one scale for all axes, which only sets Out's size: samples lie X's side "
        "/ Out's side apart. A scale of 0 or less is none.")
    .With(Declare)
    .Attr("scale", 0.0F)
    .InferShape(Infer<InterpVersion::kFirst>)
    .GradOp(Gradient::kLinear);
SCULL_REGISTER_OP(nearest_interp).SameAs("bilinear_interp");
SCULL_REGISTER_OP(bicubic_interp).SameAs("bilinear_interp");
SCULL_REGISTER_OP(linear_interp).SameAs("bilinear_interp");
SCULL_REGISTER_OP(trilinear_interp).SameAs("bilinear_interp");

}  // namespace
}  // namespace scull::operators
