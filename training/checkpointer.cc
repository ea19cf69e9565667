#include "training/checkpointer.h"

#include "formats/files.h"
#include "formats/temporary_file.h"
#include "training/checkpoint.h"
#include "training/diagnosis.h"

namespace scull::internal {

Checkpointer::Checkpointer(const Model& model, const TensorMap& data, const TrainerOptions& options,
                           Ranks& ranks)
    : folder_(options.checkpoint), on_warning_(options.on_warning), ranks_(ranks) {
  if (!folder_.empty() || ranks.size() > 1) identity_ = Identify(model, data, options);
  if (!folder_.empty()) old_hash_ = FirstReleaseHash(model);
  if (ranks.size() == 1) return;
  const auto spell = [](std::optional<int64_t> limit) { return limit ? Format("{}", *limit) : "unlimited"; };
  Identity settings = identity_;
  settings.insert({{"epochs", spell(options.epochs)},
                   {"steps", spell(options.steps)},
                   {"checkpoints", folder_.empty() ? "off" : "on"}});
  CheckSameOnAllRanks(ranks, settings);
}

int64_t Checkpointer::Resume(TensorMap& parameters) {
  if (!folder_.empty() && ranks_.rank() == 0) {
    MakeFolder(folder_);
    RemoveDeadTemporaryFiles(folder_);
    if (auto checkpoint = LoadCheckpoint(folder_, identity_, old_hash_, parameters)) {
      steps_secured_ = checkpoint->steps_done;
      parameters = std::move(checkpoint->parameters);
    }
  }
  if (ranks_.size() > 1) {
    steps_secured_ = std::stoll(ranks_.Gather("the resumption", Format("{}", steps_secured_))[0]);
    ranks_.Broadcast(parameters);
  }
  return steps_secured_;
}

void Checkpointer::Secure(int64_t steps_done, const TensorMap& parameters,
                          const std::vector<std::string>& assigned) {
  if (steps_secured_ == steps_done) return;
  is_saved_ = ranks_.AllAgree("the checkpoint", [&] {
    if (ranks_.rank() != 0) return true;
    for (const std::string& name : assigned) {
      SCULL_CHECK(IsFinite(parameters.at(name)),
                  "step {}: its update left NaN or an infinity in '{}'. The learning rate may be too high{}",
                  steps_done, name, MentionCheckpoint());
    }
    return folder_.empty() || Save(steps_done, parameters);
  });
  if (is_saved_) steps_secured_ = steps_done;
}

bool Checkpointer::Save(int64_t steps_done, const TensorMap& parameters) {
  try {
    SaveCheckpoint(folder_, identity_, {steps_done, parameters, last_step_});
    return true;
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    failure_ = error.what();
    if (is_saved_ && on_warning_) on_warning_(Format("{}. Step {} is not saved", failure_, steps_done));
    return false;
  }
}

void Checkpointer::CheckIsSaved() {
  if (is_saved_) return;
  ranks_.Together("the checkpoint's failure", [&] {
    if (ranks_.rank() == 0) throw CheckpointNotSaved(failure_ + MentionCheckpoint());
  });
}

std::string Checkpointer::MentionCheckpoint() const {
  return folder_.empty() || steps_secured_ == 0
             ? ""
             : Format(". The checkpoint of step {} is kept", steps_secured_);
}

}  // namespace scull::internal
