// The commands that read a model and write another.
#include <nlohmann/json.hpp>

#include "formats/parameter_file.h"
#include "framework/text.h"
#include "scull/model_io.h"
#include "scull/transforms.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

template <typename Transform>
ExitStatus Rewrite(const std::string& path, const Transform& transform) {
  RequireFlag("out");
  Model model = LoadModel(path, {.parameter_file = FLAGS_params, .require_weights = false});
  if (model.parameters.empty() && !internal::ListParameters(model.program).empty()) {
    Warn(Format("{} has no stored weights, so only the program is written", path));
  }
  model.program = Concerning(path, [&] { return transform(std::move(model.program)); });
  const std::string file = SaveModel(model, FLAGS_out);
  if (FLAGS_json) {
    PrintJson({{"program", file}, {"feeds", model.program.feeds}, {"fetches", model.program.fetches}});
  } else {
    Print(Format("wrote {}\n", file));
    PrintTable({{"feeds", Join(model.program.feeds)}, {"fetches", Join(model.program.fetches)}});
  }
  return kDone;
}

ExitStatus Grad(const Operands& operands) {
  const std::string& path = ModelOperand(operands);
  RequireFlag("of");
  RequireFlag("wrt");
  return Rewrite(
      path, [](Program program) { return AppendBackward(std::move(program), ListOf("of"), ListOf("wrt")); });
}

ExitStatus Convert(const Operands& operands) {
  return Rewrite(ModelOperand(operands), [](Program program) {
    return ValuesOf("fetch").empty() ? program : Prune(std::move(program), ListOf("fetch"));
  });
}

}  // namespace

Command GradCommand() {
  return {"grad",
          "MODEL --of Y --wrt A,B --out DIR",
          "Writes a model that also computes gradients.\nIt takes the further feed Y@GRAD, and also fetches "
          "A@GRAD and B@GRAD.\nFor second-order gradients, apply it to its own result; `scull ops` shows "
          "which grad ops have a gradient.",
          "scull grad trec_cnn --of softmax_0.tmp_0 --wrt fc_0.w_0,fc_0.b_0 --out trec_grad",
          {"of", "wrt", "out", "params"},
          Grad};
}

Command ConvertCommand() {
  return {"convert",
          "MODEL --out PATH [--fetch A,B]",
          "Writes a model in the other encoding, or pruned.\nPATH is a .pbtxt file for protobuf text, and a "
          ".pdmodel file or a folder for binary.\nThe weights go beside it. --fetch keeps only what those "
          "variables depend on.",
          "scull convert trec_cnn --fetch concat_0.tmp_0 --out features.pbtxt",
          {"out", "fetch", "params"},
          Convert};
}

}  // namespace scull::cli
