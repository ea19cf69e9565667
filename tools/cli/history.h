#pragma once

#include <filesystem>
#include <optional>

#include "scull/evaluate.h"
#include "scull/trainer.h"

namespace scull::cli {

// The losses and the scores of a run, and the weights of its best epoch. With a checkpoint they are kept
// beside it.
class History {
 public:
  struct Epoch {
    int64_t step;
    Scores scores;
  };

  // Takes up the history of a run that resumes after so many steps. An empty folder is none.
  History(const std::filesystem::path& checkpoint, int64_t steps_done, bool keeps_best);

  const std::vector<double>& losses() const { return losses_; }  // For each step. NaN where it is not known.
  const std::vector<Epoch>& epochs() const { return epochs_; }
  // The one with the highest IoU or accuracy, and then the lowest `loss`. Null before the first.
  const Epoch* FindBest(const std::string& loss) const;
  const TensorMap& best_weights() const { return best_weights_; }

  void Add(const StepReport& step);
  void Add(int64_t step, const Scores& scores, const std::string& loss, const Model& model);
  void Save() const;

 private:
  std::filesystem::path file_;
  bool keeps_best_;
  std::vector<double> losses_;
  std::vector<Epoch> epochs_;
  TensorMap best_weights_;
};

}  // namespace scull::cli
