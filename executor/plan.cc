#include "scull/plan.h"

#include "executor/compiled_plan.h"
#include "framework/messages.h"

namespace scull {

Plan::Plan(Model model, const PlanOptions& options)
    : compiled_(ReportingLackOfMemory([&] { return internal::Compile(std::move(model), options); })) {}

const std::vector<std::string>& Plan::feeds() const { return compiled_->feed_names; }

const std::vector<std::string>& Plan::fetches() const { return compiled_->fetch_names; }

}  // namespace scull
