#include "training/data_set.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "formats/mapped_file.h"
#include "framework/messages.h"
#include "framework/tensor_access.h"
#include "training/identity.h"
#include "training/schedule.h"
#include "training/streamed_rows.h"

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

// Their rows, and the type that those have together.
std::pair<std::vector<int64_t>, TensorType> FindRows(const Tensor& all, std::span<const int64_t> examples) {
  std::vector<Range> ranges;
  for (const int64_t example : examples) ranges.push_back({example, example + 1});
  TensorType type{all.dtype(), all.shape(), Descend(all.lod(), ranges)};
  std::vector<int64_t> rows;
  for (const Range& range : ranges) {
    for (int64_t row = range.begin; row < range.end; ++row) rows.push_back(row);
  }
  type.shape[0] = std::ssize(rows);
  return {std::move(rows), std::move(type)};
}

Tensor GatherExamples(const Tensor& all, std::span<const int64_t> examples) {
  const auto [rows, type] = FindRows(all, examples);
  Tensor batch = Tensor::Uninitialized(type);
  ReadRows(all, rows, batch.bytes());
  return batch;
}

Tensor SelectExamples(const Tensor& all, std::span<const int64_t> examples, const std::string& fingerprint) {
  if (all.rank() == 0) return all;
  auto [found, type] = FindRows(all, examples);
  const auto read = [all, chosen = std::move(found)](std::span<const int64_t> rows, std::byte* to) {
    std::vector<int64_t> in_all(rows.size());
    std::ranges::transform(rows, in_all.begin(), [&](int64_t row) { return chosen[row]; });
    ReadRows(all, in_all, to);
  };
  return StreamedTensor(std::move(type), {fingerprint, read});
}

// A tensor that stays in its file keeps its dtype, and each run converts its batch.
Tensor Fit(const CompiledPlan& plan, size_t index, const Tensor& tensor, const WarningHandler& on_warning) {
  if (DescriptorOf(tensor) < 0 && SourceOf(tensor) == nullptr)
    return plan.FitFeed(index, tensor, on_warning).To(Device::kCpu);
  TensorType converted = tensor.type();
  if (plan.feed_types[index].known()) converted.dtype = plan.feed_types[index].dtype;
  plan.FitFeed(index, TensorAccess::WithoutMemory(std::move(converted)), on_warning);
  return tensor;
}

}  // namespace

std::pair<TensorMap, TensorMap> HoldOut(const TensorMap& data, double share, uint64_t seed) {
  std::set<int64_t> counts;
  std::vector<std::string> lengths;
  for (const auto& [name, tensor] : data) {
    if (tensor.rank() == 0) continue;
    counts.insert(CountExamples(tensor));
    lengths.push_back(DescribeExamples(name, tensor));
  }
  SCULL_CHECK(counts.size() == 1 && *counts.begin() >= 2,
              "holding examples out needs two or more, and equally many in each feed: {}", Join(lengths));
  const int64_t size = *counts.begin();
  const int64_t held = std::clamp<int64_t>(std::llround(share * static_cast<double>(size)), 1, size - 1);
  std::vector<int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  Shuffle(order, seed);
  const std::string fingerprint = Format("{} of {}, by seed {}", held, HashTensors(data), seed);
  const auto select = [&](std::span<int64_t> examples, const char* part) {
    std::ranges::sort(examples);
    TensorMap selected;
    for (const auto& [name, tensor] : data)
      selected[name] = SelectExamples(tensor, examples, part + fingerprint);
    return selected;
  };
  return {select(std::span(order).subspan(held), "all but "), select(std::span(order).first(held), "")};
}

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
  SCULL_CHECK(are_equal,
              "the feeds have unequal lengths, so they cannot be cut into examples: {}. If an example has "
              "several rows, give their offsets as a LoD",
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
