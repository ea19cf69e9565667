#include <nlohmann/json.hpp>

#include "framework/messages.h"
#include "scull/model_io.h"
#include "tools/cli/flags.h"
#include "tools/cli/objective_flags.h"
#include "tools/cli/output.h"
#include "tools/cli/ranks.h"
#include "training/identity.h"

namespace scull::cli {
namespace {

void Eval(const Operands& operands) {
  const std::string& path = ModelOperand(operands);
  RequireFlag("data");
  EvaluateOptions options = ChosenEvaluation();
  if (IsFirstRank()) options.on_warning = Warn;
  const Model model = LoadModel(path, {FLAGS_params});
  if (internal::Ranks& ranks = internal::Ranks::Launched(); ranks.size() > 1)
    internal::CheckSameOnAllRanks(ranks, internal::Identify(model.program, model.parameters, {}));
  const TensorMap data = ReadData("data", model.program, options.objective);
  const Scores scores = Concerning(path, [&] { return Evaluate(model, data, options); });
  if (IsFirstRank()) FLAGS_json ? PrintJson(scores) : Print(SpellScores(scores) + '\n');
}

}  // namespace

Command EvalCommand() {
  return {"eval",
          "MODEL --data FILE [--loss VAR | --attach KIND]",
          "Scores a model on a data set, in test mode.\nThe scores are the loss, and each fetch that is one "
          "number.",
          "scull eval trained --data test.npz",
          {"data", "loss", "attach", "to", "label", "batch", "params", "isa", "tf32"},
          [](const Operands& operands) { return RunOnAllRanksOrFirst([&] { Eval(operands); }); }};
}

}  // namespace scull::cli
