#include "training/data_set.h"

#include <algorithm>

#include "formats/mapped_file.h"
#include "framework/messages.h"
#include "framework/tensor_access.h"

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
  for (size_t first = 0, next = 1; first < ranges.size(); first = next++) {
    while (next < ranges.size() && ranges[next].begin == ranges[next - 1].end) ++next;
    const size_t begin = ranges[first].begin * row_bytes;
    const size_t end = ranges[next - 1].end * row_bytes;
    CopyBytes(all, begin, end, to);
    to += end - begin;
  }
  CheckFileIsUnchanged(all);
  return batch;
}

// A tensor that stays in its file keeps its dtype, and each run converts its batch.
Tensor Fit(const CompiledPlan& plan, size_t index, const Tensor& tensor, const WarningHandler& on_warning) {
  if (DescriptorOf(tensor) < 0) return plan.FitFeed(index, tensor, on_warning).To(Device::kCpu);
  TensorType converted = tensor.type();
  if (plan.feed_types[index].known()) converted.dtype = plan.feed_types[index].dtype;
  plan.FitFeed(index, TensorAccess::WithoutMemory(std::move(converted)), on_warning);
  return tensor;
}

}  // namespace

DataSet::DataSet(const CompiledPlan& plan, size_t feed_count, const TensorMap& data,
                 const WarningHandler& on_warning) {
  std::vector<std::string> lengths;
  bool are_equal = true;
  for (size_t index = 0; index < feed_count; ++index) {
    const std::string& name = plan.feed_names[index];
    const auto found = data.find(name);
    const Tensor& tensor =
        tensors_.emplace_back(Fit(plan, index, found == data.end() ? Tensor() : found->second, on_warning));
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

int64_t DataSet::CountTokens(int64_t example) const {
  int64_t tokens = 0;
  for (const Tensor& tensor : tensors_) {
    if (tensor.lod().empty()) continue;
    Range rows{example, example + 1};
    for (int level = 0; level < tensor.lod().levels(); ++level)
      rows = {tensor.lod()[level][rows.begin], tensor.lod()[level][rows.end]};
    tokens += rows.end - rows.begin;
  }
  return std::max<int64_t>(tokens, 1);
}

std::span<const int64_t> DataSet::ShareOf(std::span<const int64_t> examples, int rank, int ranks) const {
  if (ranks == 1) return examples;
  int64_t tokens_left = 0;
  for (const int64_t example : examples) tokens_left += CountTokens(example);
  for (int taker = 0;; ++taker) {
    const int64_t takers_left = ranks - taker;
    const int64_t most =
        std::min(std::max<int64_t>(std::ssize(examples) - takers_left + 1, 1), std::ssize(examples));
    int64_t count = 0;
    int64_t tokens = 0;
    for (; count < most; ++count) {
      // An example is taken if half of it is within an equal part of what is left.
      const int64_t length = CountTokens(examples[count]);
      if (count > 0 && (2 * tokens + length) * takers_left > 2 * tokens_left) break;
      tokens += length;
    }
    if (taker == rank) return examples.first(count);
    examples = examples.subspan(count);
    tokens_left -= tokens;
  }
}

}  // namespace scull::internal
