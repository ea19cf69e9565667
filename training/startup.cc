#include "training/startup.h"

#include "formats/parameter_file.h"
#include "framework/messages.h"
#include "scull/session.h"

namespace scull::internal {

void InitializeParameters(Model& model, const std::optional<Program>& startup, uint64_t seed,
                          const WarningHandler& on_warning) {
  const ParameterTypes declared = ListParameters(model.program);
  std::vector<std::string> missing;
  for (const auto& [name, type] : declared) {
    if (!model.parameters.contains(name)) missing.push_back(name);
  }
  if (!missing.empty()) {
    if (!startup) {
      Fail(
          "the weights are missing for {} of the {} parameters, such as '{}'. Give a startup program "
          "(--startup)",
          missing.size(), declared.size(), missing[0]);
    }
    Concerning("the startup program", [&] {
      const Plan plan({*startup, model.parameters}, {.fetches = missing, .on_warning = on_warning});
      model.parameters.merge(Session(plan, {.seed = seed}).Run({}));
      CheckParameters(declared, model.parameters);
    });
  }
  CheckParameters(declared, model.parameters);
}

}  // namespace scull::internal
