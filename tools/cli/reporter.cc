#include "tools/cli/reporter.h"

#include "distributed/ranks.h"
#include "framework/messages.h"
#include "tools/cli/flags.h"
#include "tools/cli/job.h"
#include "training/checkpoint.h"

namespace scull::cli {
namespace {

void ListParameters(const Trainer& trainer) {
  constexpr size_t kMostListed = 12;
  const std::span names = trainer.trained_parameters();
  Print(Format("training {} parameter{}: {}{}\n", names.size(), names.size() == 1 ? "" : "s",
               Join(names.first(std::min(names.size(), kMostListed))),
               names.size() > kMostListed ? ", ..." : ""));
}

// Rank 0's, for each step.
Json DescribeTraffic(internal::Ranks& ranks) {
  const internal::Traffic& traffic = ranks.traffic();
  const auto steps = static_cast<double>(traffic.steps);
  return {{"bytes_per_step", static_cast<double>(traffic.bytes) / steps},
          {"hidden_share", static_cast<double>(traffic.hidden_bytes) / static_cast<double>(traffic.bytes)},
          {"seconds_per_step", traffic.seconds / steps}};
}

}  // namespace

Reporter::Reporter(const Trainer& trainer, const std::optional<Scores>& first_scores)
    : trainer_(trainer),
      resumed_after_(trainer.steps_done()),
      log_(FLAGS_log, resumed_after_),
      summary_{{"parameters", trainer.trained_parameters()}},
      progress_(trainer.steps_done(), trainer.total_steps(), /*prints_lines=*/!FLAGS_json) {
  if (first_scores) summary_["eval"] = *first_scores;
  if (resumed_after_ > 0 && !FLAGS_json) Print(Format("resuming after step {}\n", resumed_after_));
  if (IsGiven("log") && internal::IsFile(FLAGS_log) && log_.last_step() == resumed_after_ - 1)
    LogLastSavedStep(first_scores);
}

void Reporter::BeginRecord(const StepReport& step) {
  record_ = {{"step", step.step},
             {"epoch", step.epoch},
             {"loss", step.loss},
             {"seconds", log_.last_seconds() + progress_.seconds()}};
  summary_["learning_rate"] = record_["learning_rate"] = trainer_.learning_rate();
  if (step.step == resumed_after_ + 1 && !FLAGS_json) ListParameters(trainer_);
  progress_.Add(step, trainer_.learning_rate());
}

void Reporter::EndEpoch(const std::optional<Scores>& scores) {
  if (scores) summary_["eval"] = record_["eval"] = *scores;
  summary_["loss"] = progress_.loss();
  progress_.EndEpoch(SpellScores(scores.value_or(Scores())));
}

void Reporter::NoteBest(int64_t step, const Scores& scores) {
  summary_.update({{"best_step", step}, {"eval", scores}});
  if (!FLAGS_json) Print(Format("keeping the weights of step {}: {}\n", step, SpellScores(scores)));
}

void Reporter::Finish(const std::string& file) {
  summary_.update({{"steps", trainer_.steps_done()}, {"seconds", progress_.seconds()}, {"model", file}});
  if (internal::Ranks& ranks = internal::Ranks::Launched(); ranks.traffic().steps > 0)
    summary_.update({{"ranks", ranks.size()}, {"communication", DescribeTraffic(ranks)}});
  FLAGS_json ? PrintJson(summary_) : Print(Format("wrote {}\n", file));
  log_.Finish();
}

// A step is saved before it is logged, and the run was killed in between.
void Reporter::LogLastSavedStep(const std::optional<Scores>& scores) {
  const std::optional<StepReport> step = internal::LoadLastStep(FLAGS_checkpoint);
  if (!step) return;
  Json record{
      {"step", step->step}, {"epoch", step->epoch}, {"loss", step->loss}, {"seconds", log_.last_seconds()}};
  if (scores) record["eval"] = *scores;
  log_.Write(record);
}

}  // namespace scull::cli
