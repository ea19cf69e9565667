#include <cmath>

#include "kernels/cpu/detection/image_offsets.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/integers.h"
#include "kernels/cpu/optional_data.h"
#include "kernels/cpu/scratch_memory.h"
#include "kernels/cpu/simd/copies.h"
#include "operators/detection/prior_boxes.h"
#include "scull/kernel.h"

// A box is left, top, right and bottom, so box[axis] and box[axis + 2] are the ends along x or y.
namespace scull::cpu {
namespace {

using internal::Prior;

// The cells of Input along x or y, in pixels of Image.
struct Cells {
  Cells(const KernelContext& ctx, int axis)
      : count(ctx.Input("Input").shape()[3 - axis]),
        extent(static_cast<double>(ctx.Input("Image").shape()[3 - axis])),
        step(ctx.Float("step_w") == 0 || ctx.Float("step_h") == 0
                 ? extent / static_cast<double>(count)
                 : ctx.Float(axis == 0 ? Name("step_w") : Name("step_h"))) {}

  int64_t count;
  double extent;
  double step;
};

// Both ends of each prior in each cell along one axis, as fractions of the image, in scratch memory.
const double* ListEnds(const KernelContext& ctx, int axis, std::span<const Prior> priors,
                       bool clips_outward) {
  const Cells cells(ctx, axis);
  const double offset = ctx.Float("offset");
  const bool clips = ctx.Bool("clip");
  double* ends = ctx.cpu().Scratch<double>(2 * cells.count * std::ssize(priors));
  double* next = ends;
  for (int64_t cell = 0; cell < cells.count; ++cell) {
    for (const Prior& prior : priors) {
      const double centre =
          (static_cast<double>(cell) + offset) * cells.step + (axis == 0 ? prior.x : prior.y);
      const double half = (axis == 0 ? prior.width : prior.height) / 2;
      double low = (centre - half) / cells.extent;
      double high = (centre + half) / cells.extent;
      if (clips || clips_outward) low = std::max(low, 0.0), high = std::min(high, 1.0);
      if (clips) low = std::min(low, 1.0), high = std::max(high, 0.0);
      *next++ = low;
      *next++ = high;
    }
  }
  return ends;
}

template <typename T>
void RepeatVariances(KernelContext& ctx) {
  if (Tensor* variances = ctx.OptionalOutput("Variances")) {
    std::array<T, 4> row;
    std::copy_n(ctx.Floats("variances").begin(), 4, row.begin());
    CopyRows({reinterpret_cast<const std::byte*>(row.data())}, {variances->bytes(), sizeof(row)},
             variances->size() / 4, sizeof(row));
  }
}

template <typename T>
void PlacePriors(KernelContext& ctx, std::span<const Prior> priors, bool clips_outward) {
  const Shape& map = ctx.Input("Input").shape();
  const int64_t count = std::ssize(priors);
  const double* columns = ListEnds(ctx, 0, priors, clips_outward);
  const double* rows = ListEnds(ctx, 1, priors, clips_outward);
  T* box = ctx.Output("Boxes").data<T>();
  for (int64_t y = 0; y < map[2]; ++y) {
    for (int64_t x = 0; x < map[3]; ++x) {
      for (int64_t prior = 0; prior < count; ++prior, box += 4) {
        for (int end = 0; end < 2; ++end) {
          box[2 * end] = static_cast<T>(columns[2 * (x * count + prior) + end]);
          box[2 * end + 1] = static_cast<T>(rows[2 * (y * count + prior) + end]);
        }
      }
    }
  }
  RepeatVariances<T>(ctx);
}

template <typename T>
void PriorBox(KernelContext& ctx) {
  ScratchMemory memory(ctx.cpu());
  PlacePriors<T>(ctx, internal::ListPriors(ctx, &memory), /*clips_outward=*/false);
}

// As in Paddle, the distances between them are whole pixels.
std::pmr::vector<Prior> ListDensePriors(const KernelContext& ctx, ScratchMemory& memory) {
  const double step = std::trunc(static_cast<float>((Cells(ctx, 0).step + Cells(ctx, 1).step) / 2));
  std::pmr::vector<Prior> priors(&memory);
  for (size_t i = 0; i < ctx.Ints("densities").size(); ++i) {
    const auto density = static_cast<int>(ctx.Ints("densities")[i]);
    const double shift = std::trunc(step / density);
    for (const double ratio : ctx.Floats("fixed_ratios")) {
      Prior prior = internal::Stretched(ctx.Floats("fixed_sizes")[i], ratio);
      for (int row = 0; row < density; ++row) {
        for (int column = 0; column < density; ++column) {
          prior.x = (column + 0.5) * shift - step / 2;
          prior.y = (row + 0.5) * shift - step / 2;
          priors.push_back(prior);
        }
      }
    }
  }
  return priors;
}

template <typename T>
void DensityPriorBox(KernelContext& ctx) {
  ScratchMemory memory(ctx.cpu());
  PlacePriors<T>(ctx, ListDensePriors(ctx, memory), /*clips_outward=*/true);
}

template <typename T>
void AnchorGenerator(KernelContext& ctx) {
  const std::span<const double> stride = ctx.Floats("stride");
  const double offset = ctx.Float("offset");
  ScratchMemory memory(ctx.cpu());
  std::pmr::vector<Prior> anchors(&memory);
  for (const double ratio : ctx.Floats("aspect_ratios")) {
    // A cell is stretched to whole pixels first, and then scaled.
    const T width = std::round(std::sqrt(static_cast<T>(stride[0] * stride[1]) / static_cast<T>(ratio)));
    const T height = std::round(width * static_cast<T>(ratio));
    for (const double size : ctx.Floats("anchor_sizes"))
      anchors.push_back({size / stride[0] * width, size / stride[1] * height});
  }
  const Shape& map = ctx.Input("Input").shape();
  T* box = ctx.Output("Anchors").data<T>();
  for (int64_t cell = 0; cell < map[2] * map[3]; ++cell) {
    const std::array place{cell % map[3], cell / map[3]};
    for (const Prior& anchor : anchors) {
      for (int axis = 0; axis < 2; ++axis) {
        const double centre = static_cast<double>(place[axis]) * stride[axis] + offset * (stride[axis] - 1);
        const double half = ((axis == 0 ? anchor.width : anchor.height) - 1) / 2;
        box[axis] = static_cast<T>(centre - half);
        box[axis + 2] = static_cast<T>(centre + half);
      }
      box += 4;
    }
  }
  RepeatVariances<T>(ctx);
}

template <typename T>
void BoxClip(KernelContext& ctx) {
  const Tensor& boxes = ctx.Input("Input");
  const Tensor& images = ctx.Input("ImInfo");
  const std::span<const int64_t> offsets = ImageOffsets(ctx, "Input", nullptr);
  SCULL_CHECK(std::ssize(offsets) - 1 == images.shape()[0], "Input is for {} images, but ImInfo has {}",
              offsets.size() - 1, images.shape()[0]);
  const int64_t row = boxes.shape().Count(1, boxes.rank());
  const T* from = boxes.data<T>();
  T* to = ctx.Output("Output").data<T>();
  for (int64_t image = 0; image < images.shape()[0]; ++image) {
    const T* info = images.data<T>() + 3 * image;
    const std::array last{std::round(info[1] / info[2]) - 1, std::round(info[0] / info[2]) - 1};
    for (int64_t i = offsets[image] * row; i < offsets[image + 1] * row; ++i)
      to[i] = std::max(std::min(from[i], last[i % 2]), T{0});
  }
}

// `extra` is what a side has beyond the difference of its ends.
template <typename T>
void Encode(const T* box, const T* prior, const T* variance, T extra, T* code) {
  for (int axis = 0; axis < 2; ++axis) {
    const T side = prior[axis + 2] - prior[axis] + extra;
    code[axis] = ((box[axis] + box[axis + 2]) / 2 - (prior[axis] + side / 2)) / side / variance[axis];
    code[axis + 2] = std::log(std::abs((box[axis + 2] - box[axis] + extra) / side)) / variance[axis + 2];
  }
}

template <typename T>
void Decode(const T* code, const T* prior, const T* variance, T extra, T* box) {
  for (int axis = 0; axis < 2; ++axis) {
    const T side = prior[axis + 2] - prior[axis] + extra;
    const T centre = variance[axis] * code[axis] * side + (prior[axis] + side / 2);
    const T half = std::exp(variance[axis + 2] * code[axis + 2]) * side / 2;
    box[axis] = centre - half;
    box[axis + 2] = centre + half - extra;
  }
}

template <typename T>
void BoxCoder(KernelContext& ctx) {
  const T* targets = ctx.Input("TargetBox").data<T>();
  const T* priors = ctx.Input("PriorBox").data<T>();
  const T* variances = DataOrNull<T>(ctx.OptionalInput("PriorBoxVar"));
  std::array<T, 4> shared_variance{1, 1, 1, 1};
  std::ranges::copy(ctx.Floats("variance"), shared_variance.begin());
  const T extra = ctx.Bool("box_normalized") ? 0 : 1;
  const bool encodes = ctx.String("code_type") == "encode_center_size";
  const bool has_prior_per_row = !encodes && ctx.Int("axis") == 1;
  Tensor& output = ctx.Output("OutputBox");
  T* out = output.data<T>();
  const int64_t columns = output.shape()[1];
  ctx.cpu().ParallelFor(output.size() / 4, GrainForBytes(16 * sizeof(T)), [&](const Part& part) {
    int64_t row = part.begin / columns;
    int64_t column = part.begin % columns;
    for (int64_t i = part.begin; i < part.end; ++i) {
      const int64_t prior = 4 * (has_prior_per_row ? row : column);
      const T* variance = variances != nullptr ? variances + prior : shared_variance.data();
      if (encodes) {
        Encode(targets + 4 * row, priors + prior, variance, extra, out + 4 * i);
      } else {
        Decode(targets + 4 * i, priors + prior, variance, extra, out + 4 * i);
      }
      if (++column == columns) column = 0, ++row;
    }
  });
}

template <typename T>
T Sigmoid(T value) {
  return 1 / (1 + std::exp(-value));
}

// Decodes what one anchor predicts for one image.
template <typename T>
void DecodeAnchor(const KernelContext& ctx, int64_t image, int64_t anchor) {
  const Shape& shape = ctx.Input("X").shape();
  const int64_t cells = shape.Count(2, 4);
  const int64_t classes = ctx.Int("class_num");
  const std::span<const int64_t> sides = ctx.Ints("anchors");
  const int64_t anchors = std::ssize(sides) / 2;
  const bool is_iou_aware = ctx.Bool("iou_aware");
  const auto iou_share = static_cast<T>(ctx.Float("iou_aware_factor"));
  const auto threshold = static_cast<T>(ctx.Float("conf_thresh"));
  const auto stretch = static_cast<T>(ctx.Float("scale_x_y"));
  const auto cell_side = static_cast<T>(ctx.Int("downsample_ratio"));
  const bool clips = ctx.Bool("clip_bbox");
  const Integers image_sizes(ctx.Input("ImgSize"));
  const T* head = ctx.Input("X").data<T>() + image * shape[1] * cells;
  const T* planes = head + ((is_iou_aware ? anchors : 0) + anchor * (5 + classes)) * cells;
  T* box = ctx.Output("Boxes").data<T>() + (image * anchors + anchor) * cells * 4;
  T* scores = ctx.Output("Scores").data<T>() + (image * anchors + anchor) * cells * classes;
  std::fill_n(box, cells * 4, T{0});
  std::fill_n(scores, cells * classes, T{0});
  for (int64_t cell = 0; cell < cells; ++cell, box += 4, scores += classes) {
    const auto channel = [&](int64_t index) { return planes[index * cells + cell]; };
    T confidence = Sigmoid(channel(4));
    if (is_iou_aware)
      confidence =
          std::pow(confidence, 1 - iou_share) * std::pow(Sigmoid(head[anchor * cells + cell]), iou_share);
    if (confidence < threshold) continue;
    for (int axis = 0; axis < 2; ++axis) {
      const auto extent = static_cast<T>(image_sizes[2 * image + 1 - axis]);
      const T step = extent / static_cast<T>(shape[3 - axis]);
      const auto place = static_cast<T>(axis == 0 ? cell % shape[3] : cell / shape[3]);
      const T centre = (place + Sigmoid(channel(axis)) * stretch - (stretch - 1) / 2) * step;
      const T half =
          std::exp(channel(axis + 2)) * static_cast<T>(sides[2 * anchor + axis]) / cell_side * step / 2;
      box[axis] = clips ? std::max(T{0}, centre - half) : centre - half;
      box[axis + 2] = clips ? std::min(extent - 1, centre + half) : centre + half;
    }
    for (int64_t label = 0; label < classes; ++label)
      scores[label] = confidence * Sigmoid(channel(5 + label));
  }
}

template <typename T>
void YoloBox(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const int64_t anchors = std::ssize(ctx.Ints("anchors")) / 2;
  const int64_t count = x.shape()[0] * anchors;
  ctx.cpu().ParallelFor(count, GrainForBytes(x.size() / count * sizeof(T)), [&](const Part& part) {
    for (int64_t i = part.begin; i < part.end; ++i) DecodeAnchor<T>(ctx, i / anchors, i % anchors);
  });
}

SCULL_REGISTER_TYPED_KERNEL(prior_box, Device::kCpu, PriorBox, float, double);
SCULL_REGISTER_TYPED_KERNEL(density_prior_box, Device::kCpu, DensityPriorBox, float, double);
SCULL_REGISTER_TYPED_KERNEL(anchor_generator, Device::kCpu, AnchorGenerator, float, double);
SCULL_REGISTER_TYPED_KERNEL(box_clip, Device::kCpu, BoxClip, float, double);
SCULL_REGISTER_TYPED_KERNEL(box_coder, Device::kCpu, BoxCoder, float, double);
SCULL_REGISTER_TYPED_KERNEL(yolo_box, Device::kCpu, YoloBox, float, double);

}  // namespace
}  // namespace scull::cpu
