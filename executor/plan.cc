#include "scull/plan.h"

#include "executor/compiled_plan.h"

namespace scull {

Plan::Plan(Model model, const PlanOptions& options)
    : compiled_(internal::Compile(std::move(model), options)) {}

const std::vector<std::string>& Plan::feeds() const { return compiled_->feed_names; }

const std::vector<std::string>& Plan::fetches() const { return compiled_->fetch_names; }

Tensor Plan::FitFeed(size_t index, const Tensor& tensor, const WarningHandler& on_warning) const {
  return compiled_->FitFeed(index, tensor, on_warning);
}

}  // namespace scull
