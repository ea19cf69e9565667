#include "kernels/cpu/detection/suppression.h"

#include <cmath>
#include <tuple>

#include "kernels/cpu/detection/polygon.h"

namespace scull::cpu {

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

namespace {

// Boxes that others are compared with. Each coordinate has an array, so that the comparisons are vectorized.
template <typename T>
class BoxList {
 public:
  BoxList(CpuContext& cpu, const T* all, bool counts_pixels, int64_t capacity)
      : all_(all),
        extra_(counts_pixels ? 1 : 0),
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

  bool AllOverlapAtMost(const Detection& detection, T threshold, bool keeps_at_nan) const {
    std::array<T, 32> overlaps;
    for (int64_t first = 0; first < size_; first += std::ssize(overlaps)) {
      const int64_t count = std::min<int64_t>(std::ssize(overlaps), size_ - first);
      Overlaps(detection, first, count, overlaps.data());
      int within = 0;
      for (int64_t i = 0; i < count; ++i)
        within += (keeps_at_nan ? !(overlaps[i] > threshold) : overlaps[i] <= threshold) ? 1 : 0;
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

// The same for polygons.
template <typename T>
class PolygonList {
 public:
  PolygonList(CpuContext& cpu, const Tensor& all, int64_t capacity)
      : all_(all.data<T>()), coordinates_(all.shape().back()), polygons_(cpu.Scratch<Polygon>(capacity)) {}

  int64_t size() const { return size_; }
  void Add(const Detection& detection) { std::construct_at(polygons_ + size_++, Of(detection)); }

  bool AllOverlapAtMost(const Detection& detection, T threshold, bool /*keeps_at_nan*/) const {
    const Polygon own = Of(detection);
    return std::all_of(polygons_, polygons_ + size_,
                       [&](const Polygon& other) { return own.Overlap(other) <= threshold; });
  }

 private:
  Polygon Of(const Detection& detection) const {
    return Polygon(std::span(all_ + coordinates_ * detection.box, coordinates_));
  }

  const T* all_;
  int64_t coordinates_;
  Polygon* polygons_;
  int64_t size_ = 0;
};

template <typename T, template <typename> typename List>
void Suppress(List<T> kept, const GreedyRule& rule, Detections& candidates) {
  auto threshold = static_cast<T>(rule.threshold);
  for (size_t i = 0; i < candidates.size() && kept.size() != rule.most; ++i) {
    if (!kept.AllOverlapAtMost(candidates[i], threshold, rule.keeps_at_nan)) continue;
    candidates[kept.size()] = candidates[i];
    kept.Add(candidates[i]);
    if (rule.eta < 1 && threshold > 0.5) threshold *= static_cast<T>(rule.eta);
  }
  candidates.resize(kept.size());
}

}  // namespace

template <typename T>
void SuppressBoxes(CpuContext& cpu, const T* boxes, const GreedyRule& rule, Detections& candidates) {
  Suppress(BoxList<T>(cpu, boxes, rule.counts_pixels, std::ssize(candidates)), rule, candidates);
}

template <typename T>
void SuppressGreedily(const KernelContext& ctx, CpuContext& cpu, Detections& candidates) {
  // What the class has beyond keep_top_k cannot be among the image's.
  const GreedyRule rule{ctx.Float("nms_threshold"), ctx.Float("nms_eta"), ctx.Int("keep_top_k"),
                        !ctx.Bool("normalized")};
  const Tensor& boxes = ctx.Input("BBoxes");
  if (boxes.shape().back() == 4) return SuppressBoxes(cpu, boxes.data<T>(), rule, candidates);
  Suppress(PolygonList<T>(cpu, boxes, std::ssize(candidates)), rule, candidates);
}

template <typename T>
void DecayScores(const KernelContext& ctx, CpuContext& cpu, Detections& candidates) {
  const int64_t count = std::ssize(candidates);
  const bool is_gaussian = ctx.Bool("use_gaussian");
  const auto sigma = static_cast<T>(ctx.Float("gaussian_sigma"));
  BoxList<T> better(cpu, ctx.Input("BBoxes").data<T>(), !ctx.Bool("normalized"), count);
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

template void SuppressBoxes(CpuContext&, const float*, const GreedyRule&, Detections&);
template void SuppressBoxes(CpuContext&, const double*, const GreedyRule&, Detections&);
template void SuppressGreedily<float>(const KernelContext&, CpuContext&, Detections&);
template void SuppressGreedily<double>(const KernelContext&, CpuContext&, Detections&);
template void DecayScores<float>(const KernelContext&, CpuContext&, Detections&);
template void DecayScores<double>(const KernelContext&, CpuContext&, Detections&);

}  // namespace scull::cpu
