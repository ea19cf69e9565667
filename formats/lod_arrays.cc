#include "formats/lod_arrays.h"

#include "framework/elements.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

constexpr std::string_view kInfix = ".lod";

std::string LodKey(std::string_view name, size_t level) { return Format("{}{}{}", name, kInfix, level); }

Lod::Offsets OffsetsFrom(const Tensor& array) {
  SCULL_CHECK(array.rank() == 1, "offsets must have rank 1, but have shape {}", array.shape());
  return ConvertTensor(array, DType::kInt64).ToVector<int64_t>();
}

}  // namespace

std::string_view OwnerOfLodKey(std::string_view key) {
  const std::string_view stem = key.substr(0, key.find_last_not_of("0123456789") + 1);
  return stem.size() < key.size() && stem.ends_with(kInfix) ? stem.substr(0, stem.size() - kInfix.size())
                                                            : "";
}

TensorMap AttachLods(TensorMap arrays) {
  for (auto& [name, tensor] : arrays) {
    // The keys that are taken out sort after `name`, so the loop has not reached them.
    std::vector<Lod::Offsets> levels;
    while (const auto level = arrays.extract(LodKey(name, levels.size()))) {
      levels.push_back(Concerning(Format("'{}'", level.key()), [&] { return OffsetsFrom(level.mapped()); }));
    }
    Concerning(Format("'{}'", name), [&] {
      const std::string_view owner = OwnerOfLodKey(name);
      SCULL_CHECK(owner.empty() || !arrays.contains(owner),
                  "a level before this one is missing; they count from .lod0");
      if (!levels.empty()) tensor = tensor.WithLod(Lod(std::move(levels)));
    });
  }
  return arrays;
}

TensorMap DetachLods(const TensorMap& tensors) {
  TensorMap arrays = tensors;
  for (const auto& [name, tensor] : tensors) {
    for (int level = 0; level < tensor.lod().levels(); ++level) {
      const Lod::Offsets& offsets = tensor.lod()[level];
      SCULL_CHECK(arrays.emplace(LodKey(name, level), Tensor::From(offsets, {std::ssize(offsets)})).second,
                  "'{}' names both a tensor and the LoD of '{}'", LodKey(name, level), name);
    }
  }
  return arrays;
}

}  // namespace scull::internal
