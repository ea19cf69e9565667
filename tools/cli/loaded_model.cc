#include "tools/cli/loaded_model.h"

#include "framework/text.h"
#include "scull/model_io.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

Plan MakePlan(const std::string& path, const Model& model) {
  const PlanOptions options{.fetches = ListOf("fetch"),
                            .device = ChosenDevice(),
                            .reference_kernels = FLAGS_reference,
                            .on_warning = Warn};
  return Concerning(path, [&] { return Plan(model, options); });
}

Session MakeSession(const Plan& plan, Device fetch_to) {
  return Session(
      plan, {.threads = ChosenThreads(), .seed = FLAGS_seed, .fetch_to = fetch_to, .allow_tf32 = FLAGS_tf32});
}

}  // namespace

LoadedModel::LoadedModel(const std::string& path) : LoadedModel(path, LoadModel(path, {FLAGS_params})) {}

LoadedModel::LoadedModel(const std::string& path, const Model& model)
    : path_(path),
      declared_feeds_(model.program.feeds),

      plan_(MakePlan(path, model)),
      session_(MakeSession(plan_, Device::kCpu)) {}

void LoadedModel::FetchTo(Device device) { session_ = MakeSession(plan_, device); }

void LoadedModel::Run(const std::vector<Tensor>& feeds, std::vector<Tensor>& fetches) {
  Concerning(path_, [&] { session_.Run(feeds, fetches); });
}

}  // namespace scull::cli
