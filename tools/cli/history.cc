#include "tools/cli/history.h"

#include <cmath>

#include "formats/files.h"
#include "formats/npz.h"
#include "framework/messages.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

constexpr std::string_view kScoresPrefix = "scores/";
constexpr std::string_view kWeightsPrefix = "best/";

}  // namespace

History::History(const std::filesystem::path& checkpoint, int64_t steps_done, bool keeps_best)
    : file_(checkpoint.empty() ? checkpoint : checkpoint / "history.npz"), keeps_best_(keeps_best) {
  if (steps_done > 0 && internal::IsFile(file_)) {
    TensorMap arrays = internal::ReadNpzFile(file_);
    Concerning(file_.string(), [&] {
      losses_ = arrays["losses"].ToVector<double>();
      for (const int64_t step : arrays["steps"].ToVector<int64_t>()) epochs_.push_back({step, {}});
      for (const auto& [key, array] : arrays) {
        if (key.starts_with(kWeightsPrefix)) best_weights_[key.substr(kWeightsPrefix.size())] = array;
        if (!key.starts_with(kScoresPrefix)) continue;
        SCULL_CHECK(array.size() == std::ssize(epochs_), "it is damaged: '{}' is {}", key, array.type());
        for (size_t i = 0; i < epochs_.size(); ++i)
          epochs_[i].scores[key.substr(kScoresPrefix.size())] = array.data<double>()[i];
      }
    });
  }
  // Scores without their weights cannot be the best, and later ones belong to another run.
  if ((keeps_best && best_weights_.empty()) || (!epochs_.empty() && epochs_.back().step > steps_done))
    epochs_.clear();
  losses_.resize(steps_done, NAN);
}

const History::Epoch* History::FindBest(const std::string& loss) const {
  const auto merit = [&](const Epoch& epoch) {
    const auto score = [&](const std::string& name) {
      return epoch.scores.contains(name) ? epoch.scores.at(name) : 0;
    };
    return std::tuple(score("iou"), score("accuracy"), std::isnan(score(loss)) ? -INFINITY : -score(loss));
  };
  return epochs_.empty() ? nullptr : &*std::ranges::max_element(epochs_, {}, merit);
}

void History::Add(const StepReport& step) { losses_.push_back(step.loss); }

void History::Add(int64_t step, const Scores& scores, const std::string& loss, const Model& model) {
  if (!epochs_.empty() && epochs_.back().step == step) return;
  epochs_.push_back({step, scores});
  if (keeps_best_ && FindBest(loss) == &epochs_.back()) best_weights_ = model.parameters;
}

void History::Save() const {
  if (file_.empty()) return;
  std::vector<int64_t> steps;
  std::map<std::string, std::vector<double>> series;
  for (const Epoch& epoch : epochs_) {
    steps.push_back(epoch.step);
    for (const auto& [name, value] : epoch.scores) series[name].push_back(value);
  }
  TensorMap arrays{{"losses", Tensor::From(losses_, {std::ssize(losses_)})},
                   {"steps", Tensor::From(steps, {std::ssize(steps)})}};
  for (const auto& [name, values] : series) {
    if (values.size() == steps.size())
      arrays[Format("{}{}", kScoresPrefix, name)] = Tensor::From(values, {std::ssize(values)});
  }
  for (const auto& [name, value] : best_weights_) arrays[Format("{}{}", kWeightsPrefix, name)] = value;
  try {
    internal::WriteNpzFile(arrays, file_, internal::Survives::kPowerCut);
  } catch (const Error& error) {
    Warn(Format("{}. Training goes on", error.what()));
  }
}

}  // namespace scull::cli
