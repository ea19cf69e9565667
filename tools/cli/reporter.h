#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "scull/evaluate.h"
#include "tools/cli/progress.h"
#include "tools/cli/step_log.h"

namespace scull::cli {

// All that training prints and logs.
class Reporter {
 public:
  Reporter(const Trainer& trainer, const std::optional<Scores>& first_scores);

  void BeginRecord(const StepReport& step);
  void EndEpoch(const std::optional<Scores>& scores);
  void EndRecord() { log_.Write(record_); }
  void NoteBest(int64_t step, const Scores& scores);
  void Finish(const std::string& file);

 private:
  void LogLastSavedStep(const std::optional<Scores>& scores);

  const Trainer& trainer_;
  const int64_t resumed_after_;
  StepLog log_;
  Json summary_;
  Json record_;
  Progress progress_;
};

}  // namespace scull::cli
