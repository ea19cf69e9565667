#include "training/reduction.h"

#include <algorithm>
#include <cmath>

#include "framework/dataflow.h"
#include "framework/elements.h"
#include "training/gradients.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

using Kind = Reduction::Kind;

const std::string& InputOf(const Op& op, const char* slot = "X") { return op.inputs.at(slot)[0]; }

bool IsMean(const Op& op) { return op.type == "mean" || op.type == "reduce_mean"; }

bool IsMultiple(const Op& op) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"assign", "cast", "flatten_contiguous_range", "reshape2", "squeeze2", "unsqueeze2"});
  return std::ranges::count(kTypes, op.type) > 0 || (op.type == "scale" && !HasInput(op, "ScaleTensor"));
}

double BiasOf(const Op& op) {
  return op.type == "scale" ? std::get<double>(AttrOf(op, "bias").elements()[0]) : 0;
}

// Walks back from a number to the op that has reduced the batch.
class Walk {
 public:
  Walk(const Program& program, std::string value) : program_(program), name_(std::move(value)) {
    const std::vector<Op>& ops = program.blocks[0].ops;
    for (auto op = ops.rbegin(); op != ops.rend() && source_ == nullptr; ++op) {
      if (!Writes(*op, name_)) continue;
      const bool reduces = IsMean(*op) || op->type == "reduce_sum";
      if (IsMultiple(*op) || (reduces && !GrowsWithBatch(InputOf(*op)))) {
        bias_ += std::abs(BiasOf(*op));
        name_ = InputOf(*op);
      } else {
        source_ = &*op;
      }
    }
  }

  Reduction Classify() const {
    if (source_ == nullptr) return {};
    if (IsMean(*source_)) return {Kind::kMean, InputOf(*source_)};
    if (IsFrom("accuracy") && source_->outputs.at("Accuracy")[0] == name_)
      return {Kind::kMean, InputOf(*source_, "Label")};
    if (IsFrom("accuracy") || IsFrom("reduce_sum")) return {bias_ == 0 ? Kind::kSum : Kind::kOther};
    if (!IsFrom("elementwise_div") || From("X").Classify().kind != Kind::kSum) return {};
    const std::string count = From("Y").FindCount();
    if (count.empty()) return {};
    if (!Walk(program_, count).IsFrom("reduce_sum")) return {Kind::kRatio, count};
    return {
        .kind = bias_ == 0 ? Kind::kQuotient : Kind::kOther, .weight = count, .numerator = InputOf(*source_)};
  }

 private:
  bool IsFrom(std::string_view type) const { return source_ != nullptr && source_->type == type; }
  Walk From(const char* slot) const { return {program_, InputOf(*source_, slot)}; }

  bool GrowsWithBatch(const std::string& name) const {
    const TensorType type = InferTypeOf(program_, name);
    return !type.known() || type.shape.Count() == kUnknownSize;
  }

  // The count that a divisor is a multiple of, without its guard against 0. Empty if it is none.
  std::string FindCount() const {
    constexpr double kLargestGuard = 1e-4;
    if (bias_ > kLargestGuard) return "";
    // Paddle's cross entropy divides by count + (count == 0).
    if (IsFrom("elementwise_add") && From("Y").IsFrom("equal")) return From("X").FindCount();
    if (IsFrom("size") || (IsFrom("slice") && From("Input").IsFrom("shape"))) return name_;
    if (!IsFrom("reduce_sum") || InferTypeOf(program_, name_).shape.Count() != 1) return "";
    // No gradient may flow through it.
    return FindReachedParameters(program_, name_).empty() ? name_ : "";
  }

  const Program& program_;
  std::string name_;
  const Op* source_ = nullptr;
  double bias_ = 0;
};

}  // namespace

double Reduction::Weigh(const Tensor& fetched) const {
  if (kind == Kind::kMean) return static_cast<double>(fetched.size());
  return weight.empty() ? 1 : static_cast<double>(ReadElement(fetched, 0));
}

Reduction FindReduction(Program program, const std::string& value) {
  if (program.feeds.empty()) program.feeds = FindImpliedFeeds(program);
  program = WithAnyBatch(std::move(program));
  return Walk(program, value).Classify();
}

}  // namespace scull::internal
