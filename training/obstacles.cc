#include "training/obstacles.h"

#include <set>
#include <sstream>

#include "framework/backward.h"
#include "framework/dataflow.h"
#include "training/gradients.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

// The criteria look behind the ops that choose a class or a path.
std::vector<std::string> FindScores(const Program& program) {
  std::vector<std::string> scores;
  const Writers writers(program);
  for (const std::string& fetch : program.fetches) {
    std::string name = fetch;
    const Op* source = writers.FindSource(name, [](const Op& op) { return IsCopy(op) || op.type == "cast"; });
    const char* slot = source == nullptr                  ? nullptr
                       : source->type == "arg_max"        ? "X"
                       : source->type == "crf_decoding"   ? "Emission"
                       : source->type == "viterbi_decode" ? "Input"
                                                          : nullptr;
    name = slot != nullptr && HasInput(*source, slot) ? source->inputs.at(slot)[0] : fetch;
    if (std::ranges::count(scores, name) == 0) scores.push_back(name);
  }
  return scores;
}

}  // namespace

std::vector<std::string> FindObstaclesToTraining(const Program& program) {
  if (HasUpdateOps(program)) return {};
  try {
    std::vector<std::string> scores = FindScores(program);
    std::set<std::string> weights;
    std::erase_if(scores, [&](const std::string& score) {
      const std::vector<std::string> reached = FindReachedParameters(program, score);
      weights.insert(reached.begin(), reached.end());
      return reached.empty();
    });
    SCULL_CHECK(
        !weights.empty(),
        "no gradient leads from a fetch to a weight. Attach the loss to an earlier variable, with --to");
    AppendBackward(program, scores, {weights.begin(), weights.end()}, StopGradient::kHeeded);
    return {};
  } catch (const Error& error) {
    std::vector<std::string> obstacles;
    std::istringstream lines(error.what());
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with(' ')) obstacles.push_back(line);
    }
    return obstacles;
  }
}

}  // namespace scull::internal
