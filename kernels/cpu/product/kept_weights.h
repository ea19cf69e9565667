#pragma once

#include "kernels/cpu/product/paired_product.h"
#include "scull/error.h"

namespace scull::cpu {

// A layer's weights, packed for the product that is fastest on them here.
class KeptWeights {
 public:
  // Nothing else may read the panels, which hold `taps` matrices of `width` rows.
  KeptWeights(std::shared_ptr<const Panels<float>> panels, int64_t taps, int64_t width, bool may_pair)
      : panels_(std::move(panels)),
        paired_(may_pair && RepaysPairing(width, columns()) ? PairedWeights::From(panels_, taps, width)
                                                            : nullptr) {}

  int64_t columns() const { return panels_->columns(); }
  // Only for weights that were not allowed to pair, or are too narrow to.
  const Panels<float>& panels() const {
    SCULL_CHECK(!paired_, "these weights have been scaled for the paired product");
    return *panels_;
  }

  void Multiply(CpuContext& cpu, const GatheredMatrix<float>& left, const Destination<float>& out) const {
    paired_ ? paired_->Multiply(cpu, left, out) : cpu::Multiply(cpu, left, *panels_, out);
  }

 private:
  std::shared_ptr<const Panels<float>> panels_;
  std::unique_ptr<const PairedWeights> paired_;
};

}  // namespace scull::cpu
