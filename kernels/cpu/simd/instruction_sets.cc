#include "kernels/cpu/simd/instruction_sets.h"

#include <algorithm>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "framework/messages.h"

namespace scull::cpu {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({"baseline", "sse4", "avx2", "avx512"});

// Highway compiles each set with the features of those before it, and a virtual machine may hide any one.
InstructionSet FindBest() {
#ifdef __x86_64__
  __builtin_cpu_init();  // A static initializer of the host may get here first.
  const bool has_sse4 = __builtin_cpu_supports("ssse3") && __builtin_cpu_supports("sse4.1") &&
                        __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  const bool has_avx2 = has_sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  if (has_avx512) return InstructionSet::kAvx512;
  if (has_avx2) return InstructionSet::kAvx2;
  if (has_sse4) return InstructionSet::kSse4;
#endif
  return InstructionSet::kBaseline;
}

}  // namespace

std::atomic<InstructionSet>& ChosenInstructionSet() {
  static std::atomic<InstructionSet> chosen = FindBest();
  return chosen;
}

std::vector<std::string> ListInstructionSets() {
  return {kNames.rend() - 1 - static_cast<int>(FindBest()), kNames.rend()};
}

void UseInstructionSet(std::string_view name) {
  const auto index = std::ranges::find(kNames, name) - kNames.begin();
  SCULL_CHECK(index <= static_cast<int>(FindBest()), "this processor has no instruction set '{}'; it has {}",
              name, Join(ListInstructionSets()));
  ChosenInstructionSet() = static_cast<InstructionSet>(index);
}

bool IsZen5() {
#ifdef __x86_64__
  static const bool is_zen_5 = [] {  // Asking is slow in a virtual machine.
    std::array<unsigned, 4> words{};
    __get_cpuid(1, words.data(), &words[1], &words[2], &words[3]);
    const unsigned family = (words[0] >> 8 & 0xf) + (words[0] >> 20 & 0xff);
    return FindBest() >= InstructionSet::kAvx2 && __builtin_cpu_is("amd") && family == 0x1a;
  }();
  return is_zen_5;
#else
  return false;
#endif
}

std::string CurrentInstructionSet() {
  return std::string(kNames[static_cast<size_t>(ChosenInstructionSet().load())]);
}

}  // namespace scull::cpu
