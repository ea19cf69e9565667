#include "training/data_set.h"

#include <algorithm>

#include "framework/text.h"

namespace scull::internal {
namespace {

int64_t CountExamples(const Tensor& tensor) {
  return tensor.lod().empty() ? tensor.shape()[0] : std::ssize(tensor.lod()[0]) - 1;
}

std::string DescribeExamples(const std::string& name, const Tensor& tensor) {
  return Format("'{}' has {} {}", name, CountExamples(tensor), tensor.lod().empty() ? "rows" : "sequences");
}

struct Range {
  int64_t begin;
  int64_t end;
};

// Follows each example down the levels of the LoD to its rows. Returns the LoD that the examples have
// together.
Lod Descend(const Lod& lod, std::vector<Range>& ranges) {
  std::vector<Lod::Offsets> levels(lod.levels(), {0});
  for (int level = 0; level < lod.levels(); ++level) {
    const Lod::Offsets& offsets = lod[level];
    for (Range& range : ranges) {
      for (int64_t at = range.begin; at < range.end; ++at)
        levels[level].push_back(levels[level].back() + offsets[at + 1] - offsets[at]);
      range = {offsets[range.begin], offsets[range.end]};
    }
  }
  return Lod(std::move(levels));
}

Tensor GatherExamples(const Tensor& all, std::span<const int64_t> examples) {
  std::vector<Range> ranges;
  for (const int64_t example : examples) ranges.push_back({example, example + 1});
  TensorType type{all.dtype(), all.shape(), Descend(all.lod(), ranges)};
  type.shape[0] = type.lod.empty() ? std::ssize(examples) : type.lod.back().back();
  Tensor batch = Tensor::Uninitialized(std::move(type));
  if (batch.size() == 0) return batch;
  const size_t row_bytes = all.byte_size() / all.shape()[0];
  std::byte* to = batch.bytes();
  for (const Range& rows : ranges)
    to = std::copy(all.bytes() + rows.begin * row_bytes, all.bytes() + rows.end * row_bytes, to);
  return batch;
}

}  // namespace

DataSet::DataSet(const CompiledPlan& plan, size_t feed_count, const TensorMap& data,
                 const WarningHandler& on_warning) {
  std::vector<std::string> lengths;
  bool are_equal = true;
  for (size_t index = 0; index < feed_count; ++index) {
    const std::string& name = plan.feed_names[index];
    const auto found = data.find(name);
    const Tensor& tensor = tensors_.emplace_back(
        plan.FitFeed(index, found == data.end() ? Tensor() : found->second, on_warning).To(Device::kCpu));
    if (tensor.rank() == 0) continue;
    are_equal &= lengths.empty() || CountExamples(tensor) == size_;
    size_ = CountExamples(tensor);
    lengths.push_back(DescribeExamples(name, tensor));
  }
  SCULL_CHECK(are_equal, "the feeds have unequal lengths, so they cannot be cut into examples: {}",
              Join(lengths));
  SCULL_CHECK(size_ > 0, "the data hold no examples{}",
              lengths.empty() ? ", as no feed with rows is needed" : "");
}

std::vector<Tensor> DataSet::Gather(std::span<const int64_t> examples) const {
  std::vector<Tensor> batch;
  batch.reserve(tensors_.size());
  for (const Tensor& tensor : tensors_)
    batch.push_back(tensor.rank() == 0 ? tensor : GatherExamples(tensor, examples));
  return batch;
}

}  // namespace scull::internal
