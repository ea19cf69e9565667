#include "scull/plan.h"

#include "executor/compiled_plan.h"
#include "framework/elements.h"
#include "framework/text.h"

namespace scull {

Plan::Plan(const Model& model, const PlanOptions& options) : compiled_(internal::Compile(model, options)) {}

const std::vector<std::string>& Plan::feeds() const { return compiled_->feed_names; }

const std::vector<std::string>& Plan::fetches() const { return compiled_->fetch_names; }

Tensor Plan::FitFeed(size_t index, const Tensor& tensor, const WarningHandler& on_warning) const {
  SCULL_CHECK(index < feeds().size(), "there is no feed {}; the plan has {}", index, feeds().size());
  const std::string& name = feeds()[index];
  const TensorType& declared = compiled_->feed_types[index];
  SCULL_CHECK(tensor.type().known(), "feed '{}' is missing; it must be {}", name, declared);
  if (!declared.known()) return tensor;

  SCULL_CHECK(tensor.rank() == declared.shape.rank(),
              "feed '{}' must have rank {}, as in {}, but has shape {}", name, declared.shape.rank(),
              declared.shape, tensor.shape());
  SCULL_CHECK(declared.lod.empty() || !tensor.lod().empty(),
              "feed '{}' must have a LoD (lod_level {}), but has none. In a file, its offsets go under the "
              "key '{}.lod0': [0, 3, 7] for sequences of 3 and 4 rows",
              name, declared.lod.levels(), name);
  if (on_warning && !Agree(tensor.shape(), declared.shape)) {
    on_warning(Format("feed '{}' has shape {}, but is declared as {}", name, tensor.shape(), declared.shape));
  }
  if (on_warning && !declared.lod.empty() && tensor.lod().levels() != declared.lod.levels()) {
    on_warning(Format("feed '{}' has a LoD of {} levels, but is declared with {}", name,
                      tensor.lod().levels(), declared.lod.levels()));
  }
  if (tensor.dtype() == declared.dtype) return tensor;
  return Concerning(Format("feed '{}' is {} and must convert to {}", name, tensor.dtype(), declared.dtype),
                    [&] { return ConvertTensor(tensor, declared.dtype); });
}

}  // namespace scull
