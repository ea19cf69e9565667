// The commands that read a model and write another.
#include <nlohmann/json.hpp>
#include <set>

#include "formats/parameter_file.h"
#include "framework/messages.h"
#include "scull/model_io.h"
#include "scull/transforms.h"
#include "tools/cli/destinations.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"
#include "tools/cli/weight_files.h"

namespace scull::cli {
namespace {

// Only an op of a JSON program that has no translation keeps its dialect, as in "pd_op.lu".
void WarnOfUntranslatedOps(const Program& program, const std::string& file) {
  std::set<std::string> types;
  for (const Block& block : program.blocks) {
    for (const Op& op : block.ops) {
      if (op.type.find('.') != std::string::npos) types.insert(op.type);
    }
  }
  if (types.empty()) return;
  Warn(
      Format("Paddle cannot load {}, as it holds ops of Paddle 3 that have no translation: {}. "
             "--fetch can prune them away",
             file, Join(types)));
}

template <typename Transform>
ExitStatus Rewrite(const std::string& path, const Transform& transform) {
  RequireModelOut();
  Model model = LoadModel(path, {.parameter_file = FLAGS_params, .require_parameters = IsGiven("params")});
  const bool lacks_weights = model.parameters.empty() && !internal::ListParameters(model.program).empty();
  model.program = Concerning(path, [&] { return transform(std::move(model.program)); });
  CheckModelOutput(model, path);
  const std::string file = SaveModel(model, FLAGS_out);
  if (lacks_weights) Warn(Format("{} has no stored weights, so only the program is written", path));
  WarnOfUntranslatedOps(model.program, file);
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

Program PruneIfAsked(Program program) {
  return IsGiven("fetch") ? Prune(std::move(program), ListOf("fetch")) : std::move(program);
}

ExitStatus ExportWeights(const std::string& path) {
  const Model model = LoadModel(path, {FLAGS_params});
  const Program program = Concerning(path, [&] { return PruneIfAsked(model.program); });
  TensorMap weights;
  for (const auto& [name, type] : internal::ListParameters(program))
    weights[name] = model.parameters.at(name);
  SCULL_CHECK(!weights.empty(), "{}: there are no parameters to write", path);
  WriteWeights(weights, FLAGS_out);
  return kDone;
}

ExitStatus Convert(const Operands& operands) {
  const std::string& path = ModelOperand(operands);
  RequireFlag("out");
  const auto weights = OpenIfWeightFile(path);
  if (weights == nullptr)
    return NamesWeightFile(FLAGS_out) ? ExportWeights(path) : Rewrite(path, PruneIfAsked);
  if (!NamesWeightFile(FLAGS_out) || IsGiven("fetch") || IsGiven("params")) {
    throw UsageError(Format(
        "{} holds no program, so it takes no flag but --out FILE.safetensors or FILE.npz. To join it to "
        "a program, give that as MODEL, and this file as --params",
        path));
  }
  ConvertWeights(*weights, FLAGS_out);
  return kDone;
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
          "MODEL --out PATH [--fetch A,B] [--params FILE]",
          "Writes a model or its weights in another format.\nPATH is a .pbtxt file for protobuf text, and a "
          ".pdmodel file or a folder for binary.\nThe weights go beside it. --fetch keeps only what those "
          "variables depend on.\nA .safetensors or .npz PATH gets the weights alone, and MODEL may then be "
          "such a file too.\n"
          "--params takes the weights from one.",
          "scull convert trec_cnn --fetch concat_0.tmp_0 --out features.pbtxt",
          {"out", "fetch", "params"},
          Convert};
}

}  // namespace scull::cli
