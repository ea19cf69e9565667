#include "kernels/cpu/simd/instruction_sets.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cctype>

#include "framework/text.h"

namespace scull::cpu {
namespace {

std::string NameOf(int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_SCALAR || target == HWY_EMU128) return "scalar";
  std::string name = hwy::TargetName(target);
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name;
}

// Asked once, before any is switched off.
const std::vector<int64_t>& AllTargets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> ListInstructionSets() {
  std::vector<std::string> names(AllTargets().size());
  std::ranges::transform(AllTargets(), names.begin(), NameOf);
  return names;
}

void UseInstructionSet(std::string_view name) {
  const auto target = std::ranges::find(AllTargets(), name, NameOf);
  SCULL_CHECK(target != AllTargets().end(), "this processor has no instruction set '{}'; it has {}", name,
              Join(ListInstructionSets()));
  hwy::SetSupportedTargetsForTest(*target);
}

std::string CurrentInstructionSet() { return NameOf(hwy::SupportedAndGeneratedTargets().front()); }

}  // namespace scull::cpu
