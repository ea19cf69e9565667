#include "training/running_loss.h"

#include <algorithm>
#include <cmath>

#include "framework/elements.h"

namespace scull::internal {

void RunningLoss::Add(const Tensor& value, const Tensor& weight) {
  SCULL_CHECK(value.size() == 1, "'{}' must be one number, but is {}", variable, value.type());
  auto& [total, weights] = sums;
  const double factor = reduction.Weigh(weight);
  if (factor != 0) total += static_cast<double>(ReadElement(value, 0) * factor);
  weights += factor;
}

double RunningLoss::Result() const {
  const auto [total, weights] = sums;
  return reduction.kind == Reduction::Kind::kSum ? total : total / weights;
}

bool Trial::IsConsistent() const {
  constexpr double kTolerance = 1e-3;  // Far above rounding, also in a deep network.
  const auto agree = [](double whole, double from_parts) {
    return !(std::abs(whole - from_parts) > kTolerance * (std::abs(whole) + kTolerance));
  };
  return std::ranges::equal(together, in_parts, agree, &RunningLoss::Result, &RunningLoss::Result);
}

std::optional<Trial> TryInParts(const std::vector<RunningLoss>& empty, int64_t examples,
                                const AddExamples& add) {
  static constexpr std::array<int64_t, 4> kFirst{0, 1, 2, 3};
  if (examples < 2) return std::nullopt;
  Trial trial{std::min(examples, std::ssize(kFirst)), empty, empty};
  const auto tried = std::span(kFirst).first(trial.examples);
  std::vector<RunningLoss> again = empty;
  try {
    add(tried, trial.together);
    add(tried, again);
    add(tried.first(1), trial.in_parts);
    add(tried.subspan(1), trial.in_parts);
  } catch (const Interrupted&) {
    throw;
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
  if (!std::ranges::equal(trial.together, again, {}, &RunningLoss::sums, &RunningLoss::sums))
    return std::nullopt;
  return trial;
}

}  // namespace scull::internal
