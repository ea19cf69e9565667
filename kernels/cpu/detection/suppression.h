#pragma once

#include <memory_resource>
#include <vector>

#include "scull/op_context.h"

// The ways in which the nms ops thin out overlapping boxes.
namespace scull::cpu {

struct Detection {
  double score;
  int64_t label;
  int64_t box;  // Among all of BBoxes.
};

using Detections = std::pmr::vector<Detection>;

// Leaves the best `count`, or all if that is negative, best first. Ties go by label, then by box.
void KeepBest(Detections& detections, int64_t count);

// A box is dropped if it overlaps a better one that was kept by more than the threshold.
struct GreedyRule {
  double threshold;
  double eta = 1;  // While the threshold is above 0.5, each box that is kept shrinks it by this factor.
  int64_t most = -1;
  bool counts_pixels = false;  // A side is 1 longer than the difference of its ends.
  bool keeps_at_nan = false;   // Which is the overlap of two boxes without area.
};

// The candidates come best first.
template <typename T>
void SuppressBoxes(CpuContext& cpu, const T* boxes, const GreedyRule& rule, Detections& candidates);

// Thins out the candidates of one class, which come best first.
using Suppression = void (*)(const KernelContext&, CpuContext&, Detections&);

// By the GreedyRule of the op's attributes, for boxes and polygons.
template <typename T>
void SuppressGreedily(const KernelContext& ctx, CpuContext& cpu, Detections& candidates);

// A better box lowers a score the less, the more it is overlapped itself.
template <typename T>
void DecayScores(const KernelContext& ctx, CpuContext& cpu, Detections& candidates);

}  // namespace scull::cpu
