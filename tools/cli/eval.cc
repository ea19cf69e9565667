#include <nlohmann/json.hpp>

#include "framework/text.h"
#include "scull/model_io.h"
#include "tools/cli/flags.h"
#include "tools/cli/objective_flags.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

ExitStatus Eval(const Operands& operands) {
  const std::string& path = ModelOperand(operands);
  RequireFlag("data");
  EvaluateOptions options = ChosenEvaluation();
  options.on_warning = Warn;
  const Model model = LoadModel(path, {FLAGS_params});
  const TensorMap data = ReadData("data", model.program, options.objective);
  const Scores scores = Concerning(path, [&] { return Evaluate(model, data, options); });
  FLAGS_json ? PrintJson(scores) : Print(SpellScores(scores) + '\n');
  return kDone;
}

}  // namespace

Command EvalCommand() {
  return {"eval",
          "MODEL --data FILE [--loss VAR | --attach KIND]",
          "Scores a model on a data set, in test mode.\nThe scores are the loss, and each fetch that is one "
          "number.",
          "scull eval trained --data test.npz",
          {"data", "loss", "attach", "to", "label", "batch", "params", "tf32"},
          Eval};
}

}  // namespace scull::cli
