#include "tools/cli/loaded_model.h"

#include <thread>

#include "framework/text.h"
#include "kernels/cpu/simd/instruction_sets.h"
#include "scull/model_io.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

Plan MakePlan(const std::string& path, const Model& model) {
  if (!FLAGS_isa.empty()) cpu::UseInstructionSet(FLAGS_isa);
  const PlanOptions options{.fetches = ListOf("fetch"),
                            .device = FLAGS_device == "cuda" ? Device::kCuda : Device::kCpu,
                            .reference_kernels = FLAGS_reference,
                            .on_warning = Warn};
  return Concerning(path, [&] { return Plan(model, options); });
}

int CountThreads() {
  return FLAGS_threads > 0 ? FLAGS_threads
                           : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

LoadedModel::LoadedModel(const std::string& path) : LoadedModel(path, LoadModel(path, {FLAGS_params})) {}

LoadedModel::LoadedModel(const std::string& path, const Model& model)
    : path_(path),
      declared_feeds_(model.program.feeds),
      threads_(CountThreads()),
      plan_(MakePlan(path, model)),
      session_(plan_, {.threads = threads_, .seed = FLAGS_seed}) {}

void LoadedModel::Run(const std::vector<Tensor>& feeds, std::vector<Tensor>& fetches) {
  Concerning(path_, [&] { session_.Run(feeds, fetches); });
}

}  // namespace scull::cli
