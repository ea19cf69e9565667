#include <cmath>
#include <tuple>

#include "kernels/cpu/detection/image_offsets.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/scratch_memory.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

struct Detection {
  double score;
  int64_t label;
  int64_t box;  // Among all of BBoxes.
};

using Detections = std::pmr::vector<Detection>;

// Leaves the best `count`, or all if that is negative, best first. Ties go by label, then by box.
void KeepBest(Detections& detections, int64_t count) {
  const auto is_better = [](const Detection& a, const Detection& b) {
    return std::tie(b.score, a.label, a.box) < std::tie(a.score, b.label, b.box);
  };
  if (count >= 0 && count < std::ssize(detections)) {
    std::nth_element(detections.begin(), detections.begin() + count, detections.end(), is_better);
    detections.resize(count);
  }
  std::sort(detections.begin(), detections.end(), is_better);
}

// Boxes that others are compared with. Each coordinate has an array, so that the comparisons are vectorized.
template <typename T>
class BoxList {
 public:
  BoxList(const KernelContext& ctx, CpuContext& cpu, int64_t capacity)
      : all_(ctx.Input("BBoxes").data<T>()),
        extra_(ctx.Bool("normalized") ? 0 : 1),
        capacity_(capacity),
        columns_(cpu.Scratch<T>(5 * capacity)) {}

  int64_t size() const { return size_; }

  void Add(const Detection& detection) {
    const T* box = all_ + 4 * detection.box;
    for (int i = 0; i < 4; ++i) columns_[i * capacity_ + size_] = box[i];
    columns_[4 * capacity_ + size_++] = Area(box);
  }

  // The intersection over the union, with each of `count` boxes from `first` on.
  void Overlaps(const Detection& detection, int64_t first, int64_t count, T* __restrict overlaps) const {
    const T* box = all_ + 4 * detection.box;
    const std::array<T, 5> own{box[0], box[1], box[2], box[3], Area(box)};
    const T* other = columns_ + first;
    for (int64_t i = 0; i < count; ++i) {
      const T left = other[i];
      const T top = other[capacity_ + i];
      const T right = other[2 * capacity_ + i];
      const T bottom = other[3 * capacity_ + i];
      const T shared = (std::min(right, own[2]) - std::max(left, own[0]) + extra_) *
                       (std::min(bottom, own[3]) - std::max(top, own[1]) + extra_);
      const T overlap = shared / (own[4] + other[4 * capacity_ + i] - shared);
      const T gap =
          std::max(std::max(left - own[2], own[0] - right), std::max(top - own[3], own[1] - bottom));
      overlaps[i] = gap > 0 ? 0 : overlap;
    }
  }

  // An overlap of NaN, which two boxes without area have, exceeds any threshold.
  bool AllOverlapAtMost(const Detection& detection, T threshold) const {
    std::array<T, 32> overlaps;
    for (int64_t first = 0; first < size_; first += std::ssize(overlaps)) {
      const int64_t count = std::min<int64_t>(std::ssize(overlaps), size_ - first);
      Overlaps(detection, first, count, overlaps.data());
      int within = 0;
      for (int64_t i = 0; i < count; ++i) within += overlaps[i] <= threshold ? 1 : 0;
      if (within < count) return false;
    }
    return true;
  }

 private:
  T Area(const T* box) const {
    return box[2] < box[0] || box[3] < box[1] ? 0 : (box[2] - box[0] + extra_) * (box[3] - box[1] + extra_);
  }

  const T* all_;
  T extra_;  // What a side has beyond the difference of its ends.
  int64_t capacity_;
  T* columns_;
  int64_t size_ = 0;
};

// Thins out the candidates of one class, which come best first.
using Suppression = void (*)(const KernelContext&, CpuContext&, Detections&);

template <typename T>
void SuppressGreedily(const KernelContext& ctx, CpuContext& cpu, Detections& candidates) {
  BoxList<T> kept(ctx, cpu, std::ssize(candidates));
  auto threshold = static_cast<T>(ctx.Float("nms_threshold"));
  const auto eta = static_cast<T>(ctx.Float("nms_eta"));
  const int64_t most = ctx.Int("keep_top_k");  // What the class has beyond those cannot be among the image's.
  for (size_t i = 0; i < candidates.size() && kept.size() != most; ++i) {
    if (!kept.AllOverlapAtMost(candidates[i], threshold)) continue;
    candidates[kept.size()] = candidates[i];
    kept.Add(candidates[i]);
    if (eta < 1 && threshold > 0.5) threshold *= eta;
  }
  candidates.resize(kept.size());
}

// A better box lowers a score the less, the more it is overlapped itself.
template <typename T>
void DecayScores(const KernelContext& ctx, CpuContext& cpu, Detections& candidates) {
  const int64_t count = std::ssize(candidates);
  const bool is_gaussian = ctx.Bool("use_gaussian");
  const auto sigma = static_cast<T>(ctx.Float("gaussian_sigma"));
  BoxList<T> better(ctx, cpu, count);
  T* overlaps = cpu.Scratch<T>(count);
  T* largest = cpu.Scratch<T>(count);
  for (int64_t i = 0; i < count; ++i) {
    better.Overlaps(candidates[i], 0, i, overlaps);
    better.Add(candidates[i]);
    largest[i] = 0;
    T least = is_gaussian ? 0 : 1;
    for (int64_t j = 0; j < i; ++j) {
      largest[i] = std::max(largest[i], overlaps[j]);
      least = std::min(least, is_gaussian ? (largest[j] * largest[j] - overlaps[j] * overlaps[j]) * sigma
                                          : (1 - overlaps[j]) / (1 - largest[j]));
    }
    candidates[i].score = static_cast<T>(candidates[i].score) * (is_gaussian ? std::exp(least) : least);
  }
  const double threshold = ctx.Float("post_threshold");
  std::erase_if(candidates, [=](const Detection& detection) { return !(detection.score > threshold); });
}

// Where the scores of one class in one image lie. Their boxes are as far apart as they are.
struct Lane {
  int64_t label;
  int64_t first_score;
  int64_t first_box;
  int64_t count;
  int64_t stride;
};

template <typename T>
void ListCandidates(const T* scores, const Lane& lane, T threshold, Detections& candidates) {
  for (int64_t at = 0; at < lane.count * lane.stride; at += lane.stride) {
    const T score = scores[lane.first_score + at];
    if (score > threshold) candidates.push_back({score, lane.label, lane.first_box + at});
  }
}

template <typename T>
void WriteRows(const Detections& detections, const T* boxes, T* row) {
  for (const Detection& detection : detections) {
    row[0] = static_cast<T>(detection.label);
    row[1] = static_cast<T>(detection.score);
    row = std::copy_n(boxes + 4 * detection.box, 4, row + 2);
  }
}

enum class RowOrder : uint8_t { kByClass, kByScore };

// What is kept of all images.
class Selection {
 public:
  Selection(const KernelContext& ctx, const Tensor* rois_num, Suppression suppress, RowOrder order)
      : ctx_(ctx), scores_(ctx.Input("Scores")), has_box_per_class_(scores_.rank() == 2), memory_(ctx.cpu()) {
    const Shape& shape = scores_.shape();
    const auto regions =
        has_box_per_class_ ? ImageOffsets(ctx, "BBoxes", rois_num) : std::span<const int64_t>();
    const int64_t images = has_box_per_class_ ? std::ssize(regions) - 1 : shape[0];
    most_per_class_ = shape[has_box_per_class_ ? 0 : 2];
    for (const int64_t most : {ctx.Int("nms_top_k"), ctx.Int("keep_top_k")}) {
      if (most >= 0) most_per_class_ = std::min(most_per_class_, most);
    }
    if (scores_.size() > 0) {
      by_class_ = ctx.cpu().Scratch<Detection>(shape[1] * most_per_class_);
      class_sizes_ = ctx.cpu().Scratch<int64_t>(shape[1]);
    }
    Detections best(&memory_);
    for (int64_t image = 0; image < images; ++image) {
      if (has_box_per_class_) {
        SelectInImage(regions[image], regions[image + 1] - regions[image], suppress, best);
      } else {
        SelectInImage(image * shape[2], shape[2], suppress, best);
      }
      if (order == RowOrder::kByClass) SortByClass(best);
      detections_.insert(detections_.end(), best.begin(), best.end());
      offsets_.push_back(std::ssize(detections_));
    }
  }

  bool empty() const { return detections_.empty(); }
  Lod lod() const { return LodLike(offsets_); }

  // That of the last run's result, if it is the same.
  Lod LodLike(std::span<const int64_t> offsets) const {
    const Tensor* last = ctx_.OptionalOutput("Out");
    if (last != nullptr && last->lod().levels() == 1 && std::ranges::equal(last->lod()[0], offsets))
      return last->lod();
    return {Lod::Offsets(offsets.begin(), offsets.end())};
  }

  void WriteOut(const Lod& lod) const {
    const Tensor& boxes = ctx_.Input("BBoxes");
    Tensor* out = ctx_.SizeOutput("Out", {boxes.dtype(), {std::ssize(detections_), 6}, lod});
    if (out == nullptr) return;
    if (boxes.dtype() == DType::kFloat32)
      return WriteRows(detections_, boxes.data<float>(), out->data<float>());
    WriteRows(detections_, boxes.data<double>(), out->data<double>());
  }

  void WriteIndex(const Lod& lod) const {
    if (Tensor* index = ctx_.SizeOutput("Index", {DType::kInt32, {std::ssize(detections_), 1}, lod})) {
      SCULL_CHECK(ctx_.Input("BBoxes").size() / 4 <= INT32_MAX,
                  "BBoxes has too many boxes for an int32 Index");
      std::ranges::transform(detections_, index->data<int32_t>(), &Detection::box);
    }
  }

  void WriteCounts(Name slot) const {
    Tensor* counts = ctx_.SizeOutput(slot, {DType::kInt32, {std::ssize(offsets_) - 1}});
    for (int64_t i = 0; counts != nullptr && i < counts->size(); ++i)
      counts->data<int32_t>()[i] = static_cast<int32_t>(offsets_[i + 1] - offsets_[i]);
  }

 private:
  // The image has `count` boxes for each class, and the images before it have `first`.
  void SelectInImage(int64_t first, int64_t count, Suppression suppress, Detections& best) const {
    const int64_t classes = count > 0 ? scores_.shape()[1] : 0;
    const double threshold = ctx_.Float("score_threshold");
    ctx_.cpu().ParallelFor(classes, GrainForBytes(16 * count), [&](const Part& part) {
      ScratchMemory memory(part.cpu);
      Detections candidates(&memory);
      for (int64_t label = part.begin; label < part.end; ++label) {
        class_sizes_[label] = 0;
        if (label == ctx_.Int("background_label")) continue;
        candidates.clear();
        const int64_t start = first * classes;
        const Lane lane = has_box_per_class_ ? Lane{label, start + label, start + label, count, classes}
                                             : Lane{label, start + label * count, first, count, 1};
        if (scores_.dtype() == DType::kFloat32) {
          ListCandidates(scores_.data<float>(), lane, static_cast<float>(threshold), candidates);
        } else {
          ListCandidates(scores_.data<double>(), lane, threshold, candidates);
        }
        KeepBest(candidates, ctx_.Int("nms_top_k"));
        const CpuContext::ScratchScope scope(part.cpu);
        suppress(ctx_, part.cpu, candidates);
        KeepBest(candidates, most_per_class_);
        class_sizes_[label] = std::ssize(candidates);
        std::ranges::copy(candidates, by_class_ + label * most_per_class_);
      }
    });
    best.clear();
    for (int64_t label = 0; label < classes; ++label)
      std::copy_n(by_class_ + label * most_per_class_, class_sizes_[label], std::back_inserter(best));
    KeepBest(best, ctx_.Int("keep_top_k"));
  }

  // As in Paddle, a class's rows go by score, unless the class has boxes of its own.
  void SortByClass(Detections& detections) const {
    const auto key = [this](const Detection& detection) {
      return std::tuple(detection.label, has_box_per_class_ ? 0 : -detection.score, detection.box);
    };
    std::sort(detections.begin(), detections.end(),
              [&](const Detection& a, const Detection& b) { return key(a) < key(b); });
  }

  const KernelContext& ctx_;
  const Tensor& scores_;
  bool has_box_per_class_;
  ScratchMemory memory_;
  Detections detections_{&memory_};
  std::pmr::vector<int64_t> offsets_ = std::pmr::vector<int64_t>(1, 0, &memory_);
  int64_t most_per_class_ = 0;
  Detection* by_class_ = nullptr;  // What each class keeps in the image at hand.
  int64_t* class_sizes_ = nullptr;
};

template <typename T>
void MulticlassNms(KernelContext& ctx) {
  const Selection selection(ctx, nullptr, SuppressGreedily<T>, RowOrder::kByClass);
  if (!selection.empty()) return selection.WriteOut(selection.lod());
  if (Tensor* out =
          ctx.SizeOutput("Out", {DTypeOf<T>(), {1, 1}, selection.LodLike(std::array<int64_t, 2>{0, 1})}))
    *out->data<T>() = -1;
}

template <typename T>
void MulticlassNms2(KernelContext& ctx) {
  const Selection selection(ctx, nullptr, SuppressGreedily<T>, RowOrder::kByClass);
  selection.WriteOut(selection.lod());
  selection.WriteIndex(selection.lod());
}

template <typename T>
void MulticlassNms3(KernelContext& ctx) {
  const Selection selection(ctx, ctx.OptionalInput("RoisNum"), SuppressGreedily<T>, RowOrder::kByClass);
  selection.WriteOut({});
  selection.WriteIndex({});
  selection.WriteCounts("NmsRoisNum");
}

template <typename T>
void MatrixNms(KernelContext& ctx) {
  const Selection selection(ctx, nullptr, DecayScores<T>, RowOrder::kByScore);
  selection.WriteOut({});
  selection.WriteIndex({});
  selection.WriteCounts("RoisNum");
}

SCULL_REGISTER_TYPED_KERNEL(multiclass_nms, Device::kCpu, MulticlassNms, float, double);
SCULL_REGISTER_TYPED_KERNEL(multiclass_nms2, Device::kCpu, MulticlassNms2, float, double);
SCULL_REGISTER_TYPED_KERNEL(multiclass_nms3, Device::kCpu, MulticlassNms3, float, double);
SCULL_REGISTER_TYPED_KERNEL(matrix_nms, Device::kCpu, MatrixNms, float, double);

}  // namespace
}  // namespace scull::cpu
