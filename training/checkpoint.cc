#include "training/checkpoint.h"

#include "formats/files.h"
#include "formats/npz.h"
#include "formats/output_file.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kFormatVersion = 1;
constexpr char kVersionKey[] = "scull_checkpoint_version";
constexpr char kStepsKey[] = "steps_done";
constexpr char kEpochKey[] = "last_step/epoch";
constexpr char kLossKey[] = "last_step/loss";

std::string ParameterKey(const std::string& name) { return "parameters/" + name; }
std::string IdentityKey(std::string_view name) { return Format("run/{}", name); }

Tensor Find(const TensorMap& arrays, const std::string& key) {
  const auto found = arrays.find(key);
  SCULL_CHECK(found != arrays.end(), "it is no checkpoint of scull's, or a damaged one: it lacks '{}'", key);
  return found->second;
}

int64_t ReadCount(const TensorMap& arrays, const std::string& key) {
  const Tensor count = Find(arrays, key);
  SCULL_CHECK(count.dtype() == DType::kInt64 && count.size() == 1 && *count.data<int64_t>() >= 0,
              "it is damaged: '{}' is no count", key);
  return *count.data<int64_t>();
}

void CheckSameRun(const TensorMap& arrays, const Identity& identity, const FirstReleaseHash& old_hash) {
  constexpr char kAdvice[] = "Use another folder, or remove this one to start afresh";
  const auto stored = [&](std::string_view name) {
    const Tensor text = Find(arrays, IdentityKey(name));
    const std::string value(reinterpret_cast<const char*>(text.bytes()), text.byte_size());
    const bool is_alias = name == kProgramKey && old_hash.Matches(value);
    return is_alias ? identity.at(std::string(name)) : value;
  };
  for (const auto& [name, what] :
       {std::pair{kProgramKey, "another model"},
        {kWeightsKey, "another model, whose first weights or startup program differ"},
        {kDataKey, "another data set"}}) {
    SCULL_CHECK(stored(name) == identity.at(std::string(name)), "this checkpoint belongs to {}. {}", what,
                kAdvice);
  }
  for (const auto& [name, value] : identity) {
    SCULL_CHECK(stored(name) == value, "this checkpoint belongs to a run with {} {}, not {}. {}", name,
                stored(name), value, kAdvice);
  }
}

}  // namespace

fs::path CheckpointFile(const fs::path& folder) { return folder / "checkpoint.npz"; }

void SaveCheckpoint(const fs::path& folder, const Identity& identity, const Checkpoint& checkpoint) {
  TensorMap arrays{{kVersionKey, Tensor::From<int64_t>({kFormatVersion}, {})},
                   {kStepsKey, Tensor::From<int64_t>({checkpoint.steps_done}, {})}};
  for (const auto& [name, text] : identity)
    arrays[IdentityKey(name)] = Tensor::From<uint8_t>({text.begin(), text.end()}, {std::ssize(text)});
  for (const auto& [name, value] : checkpoint.parameters) arrays[ParameterKey(name)] = value.To(Device::kCpu);
  if (checkpoint.last_step) {
    arrays[kEpochKey] = Tensor::From<int64_t>({checkpoint.last_step->epoch}, {});
    arrays[kLossKey] = Tensor::From<double>({checkpoint.last_step->loss}, {});
  }
  WriteNpzFile(arrays, CheckpointFile(folder), Survives::kPowerCut);
}

std::optional<Checkpoint> LoadCheckpoint(const fs::path& folder, const Identity& identity,
                                         const FirstReleaseHash& old_hash, const TensorMap& like) {
  const fs::path file = CheckpointFile(folder);
  if (!IsFile(file)) return std::nullopt;
  const TensorMap arrays = ReadNpzFile(file);
  return Concerning(file.string(), [&] {
    const int64_t version = ReadCount(arrays, kVersionKey);
    SCULL_CHECK(version == kFormatVersion,
                "this checkpoint has format version {}, but this scull reads only {}", version,
                kFormatVersion);
    CheckSameRun(arrays, identity, old_hash);
    Checkpoint checkpoint{ReadCount(arrays, kStepsKey), {}};
    for (const auto& [name, value] : like) {
      const Tensor stored = Find(arrays, ParameterKey(name));
      SCULL_CHECK(stored.dtype() == value.dtype() && stored.shape() == value.shape(),
                  "it is damaged: '{}' is {}, not {}", name, stored.type(), value.type());
      checkpoint.parameters[name] = stored.WithLod(value.lod());
    }
    return checkpoint;
  });
}

std::optional<StepReport> LoadLastStep(const fs::path& folder) {
  const TensorMap arrays = ReadNpzFile(CheckpointFile(folder), [](const std::string& key) {
    return key == kStepsKey || key == kEpochKey || key == kLossKey;
  });
  const auto loss = arrays.find(kLossKey);
  if (loss == arrays.end() || loss->second.dtype() != DType::kFloat64 || loss->second.size() != 1)
    return std::nullopt;
  StepReport report{};
  report.step = ReadCount(arrays, kStepsKey);
  report.epoch = ReadCount(arrays, kEpochKey);
  report.loss = *loss->second.data<double>();
  return report;
}

}  // namespace scull::internal
