#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "framework/device_stream.h"
#include "framework/elements.h"
#include "framework/memory_budget.h"
#include "framework/op_support.h"
#include "framework/registry.h"
#include "tools/cli/check_op/checks.h"
#include "tools/cli/compare.h"
#include "tools/cli/flags.h"

namespace scull::cli {
namespace {

using Tensors = std::vector<Tensor>;

bool CarriesGradient(const std::vector<internal::SlotInfo>& slots, const std::string& slot,
                     const Tensor& tensor) {
  return IsFloat(tensor.dtype()) &&
         std::ranges::find(slots, slot, &internal::SlotInfo::name)->CarriesGradient();
}

// Tensors that are computed from others, in a way that a tape can differentiate.
struct Function {
  std::vector<std::string> names;
  Tensors arguments;
  std::function<Tensors(Tape&, const Tensors& arguments)> apply;
};

Function FunctionOf(const OpCall& call) {
  const internal::OpInfo& op = internal::GetOp(call.type);
  if (!internal::FindSupport(op).has_gradient) throw NotApplicable("the op has no grad maker");
  Function function;
  for (const auto& [slot, tensors] : call.inputs) {
    for (const Tensor& tensor : tensors) {
      if (!CarriesGradient(op.inputs, slot, tensor)) continue;
      function.names.push_back(slot);
      function.arguments.push_back(tensor);
    }
  }
  if (function.arguments.empty()) throw NotApplicable("no input carries a gradient");
  function.apply = [&](Tape& tape, const Tensors& arguments) {
    OpCall moved = call;
    auto argument = arguments.begin();
    for (auto& [slot, tensors] : moved.inputs) {
      for (Tensor& tensor : tensors) {
        if (CarriesGradient(op.inputs, slot, tensor)) tensor = *argument++;
      }
    }
    Tensors results;
    for (size_t i = 0; const Tensor& output : moved.RunOn(tape)) {
      if (CarriesGradient(op.outputs, call.outputs[i++], output)) results.push_back(output);
    }
    if (results.empty()) throw NotApplicable("no output carries a gradient");
    return results;
  };
  return function;
}

// Its arguments are the function's, and then a random weight for each of the function's results.
Function GradientOf(const Function& function, std::mt19937_64& random) {
  Function gradient = function;
  Tape scratch;
  for (const Tensor& result : function.apply(scratch, function.arguments)) {
    gradient.names.emplace_back("the gradient of an output");
    gradient.arguments.push_back(RandomTensor(result.type(), random));
  }
  gradient.apply = [function](Tape& tape, const Tensors& arguments) {
    const auto weights = arguments.begin() + std::ssize(function.arguments);
    const Tensors own(arguments.begin(), weights);
    return tape.Gradients(function.apply(tape, own), own, {weights, arguments.end()});
  };
  return gradient;
}

Number Dot(const Tensor& a, const Tensor& b) {
  Number sum = 0;
  for (int64_t i = 0; i < a.size(); ++i) sum += ReadElement(a, i) * ReadElement(b, i);
  return sum;
}

Tensor Moved(const Tensor& start, const Tensor& direction, double step) {
  Tensor moved = Tensor::Uninitialized(start.type());
  for (int64_t i = 0; i < start.size(); ++i) {
    StoreNumber(ReadElement(start, i) + step * ReadElement(direction, i), start.dtype(),
                moved.bytes() + i * SizeOf(start.dtype()));
  }
  return moved;
}

// For each argument, compares the gradient with the slopes along some random directions.
void CheckSlopes(const Function& function, std::mt19937_64& random) {
  constexpr int kDirections = 3;
  const Function gradient = GradientOf(function, random);
  const auto weights = std::span(gradient.arguments).subspan(function.arguments.size());
  Tape tape;
  const Tensors gradients = gradient.apply(tape, gradient.arguments);
  for (size_t index = 0; index < gradients.size(); ++index) {
    const Tensor& argument = function.arguments[index];
    SCULL_CHECK(gradients[index].type() == argument.type(), "the gradient for {} is {}, not {}",
                function.names[index], gradients[index].type(), argument.type());
    if (SizeOf(argument.dtype()) < 4) throw NotApplicable("16-bit floats are too coarse for differences");
    const bool is_double = argument.dtype() == DType::kFloat64;
    const double step = is_double ? 1e-6 : 2e-3;
    for (int i = 0; i < kDirections; ++i) {
      const Tensor direction = RandomTensor(argument.type(), random);
      const auto loss_at = [&](double distance) {
        Tensors arguments = function.arguments;
        arguments[index] = Moved(argument, direction, distance);
        Tape scratch;
        Number loss = 0;
        for (size_t k = 0; const Tensor& result : function.apply(scratch, arguments))
          loss += Dot(result, weights[k++]);
        return loss;
      };
      // Near kinks, the slopes differ with the side and the step, and any within their spread may be right.
      const Number here = loss_at(0);
      if (!std::isfinite(here))
        throw NotApplicable("the results are not finite; give other inputs with --feed");
      const auto slope_to = [&](double distance) { return (loss_at(distance) - here) / distance; };
      const auto [least, most] =
          std::minmax({slope_to(step), slope_to(-step), slope_to(step / 4), slope_to(-step / 4)});
      const Number claimed = Dot(gradients[index], direction);
      const Number tolerance = (is_double ? 1e-5 : 1e-2) * (0.1 + std::abs(most)) + most - least;
      SCULL_CHECK(
          claimed >= least - tolerance && claimed <= most + tolerance,
          "along a random direction of {}, the gradient gives the slope {}, but finite differences {}",
          function.names[index], static_cast<double>(claimed), static_cast<double>((least + most) / 2));
    }
  }
}

void CheckSame(const Tensors& got, const Tensors& want, const std::vector<std::string>& names,
               const char* what, Tolerance tolerance = {FLAGS_rtol, FLAGS_atol}) {
  for (size_t i = 0; i < got.size(); ++i) {
    const std::string difference = FindDifference(got[i].To(Device::kCpu), want[i], tolerance);
    SCULL_CHECK(difference.empty(), "{} {}: {}", what, names[i], difference);
  }
}

// With so many rows that a kernel shares them between threads.
std::optional<OpCall> Enlarged(OpCall call, std::mt19937_64& random) {
  constexpr int64_t kElements = 400'000;
  if (call.inputs.empty()) return std::nullopt;
  const Tensor first = call.inputs.begin()->second[0];
  if (first.rank() == 0 || first.size() == 0 || first.size() >= kElements) return std::nullopt;
  for (auto& [slot, tensors] : call.inputs) {
    for (Tensor& tensor : tensors) {
      TensorType type = tensor.type();
      if (tensor.rank() == 0 || type.shape[0] != first.shape()[0] || !type.lod.empty()) continue;
      type.shape[0] *= kElements / first.size();
      tensor = RandomTensor(type, random);
    }
  }
  return call;
}

}  // namespace

void CheckTunedKernel(const OpCall& call, std::mt19937_64& random) {
  Eager tuned({.threads = std::max(2, ChosenThreads())});
  Eager reference({.reference_kernels = true});
  CheckSame(call.RunOn(tuned), call.RunOn(reference), call.outputs, "output");

  const std::optional<OpCall> large = Enlarged(call, random);
  if (!large) return;
  constexpr size_t kMostBytes = 1 << 25;  // Some results grow as the square.
  internal::MemoryBudget* const users_cap = internal::MemoryBudget::OfThisThread();
  const std::shared_ptr<void> charge = users_cap == nullptr ? nullptr : users_cap->Charge(kMostBytes);
  const auto budget = std::make_shared<internal::MemoryBudget>(kMostBytes);
  Tensors want;
  try {
    const internal::MemoryBudget::Scope scope(budget.get());
    want = large->RunOn(reference);
  } catch (const Error&) {
    return;  // The op does not take that many rows.
  }
  // Long sums round differently in each order.
  CheckSame(large->RunOn(tuned), want, call.outputs, "with many more rows, output",
            {10 * FLAGS_rtol, 1000 * FLAGS_atol});
}

void CheckGradients(const OpCall& call, std::mt19937_64& random) { CheckSlopes(FunctionOf(call), random); }

void CheckSecondGradients(const OpCall& call, std::mt19937_64& random) {
  try {
    CheckSlopes(GradientOf(FunctionOf(call), random), random);
  } catch (const Error& error) {
    if (!std::string_view(error.what()).ends_with("is not implemented")) throw;
    throw NotApplicable("the gradient has no grad maker");
  }
}

void CheckCuda(const OpCall& call, std::mt19937_64& random) {
  try {
    internal::OpenDeviceStream();
  } catch (const Error& error) {
    throw NotApplicable(error.what());
  }
  const std::string key =
      internal::GetOp(call.type).has_key_input() ? internal::GetOp(call.type).inputs[0].name : "";
  const DType dtype = call.inputs.contains(key) ? call.inputs.at(key)[0].dtype() : DType::kUnknown;
  if (internal::PlaceOp(call.type, dtype, Device::kCuda) != Device::kCuda)
    throw NotApplicable("the op has no CUDA kernel for this dtype");

  Tape on_gpu({.device = Device::kCuda});
  Tape on_cpu({.reference_kernels = true});
  CheckSame(call.RunOn(on_gpu), call.RunOn(on_cpu), call.outputs, "output");
  try {
    const Function gradient = GradientOf(FunctionOf(call), random);
    CheckSame(gradient.apply(on_gpu, gradient.arguments), gradient.apply(on_cpu, gradient.arguments),
              gradient.names, "the gradient for");
  } catch (const NotApplicable&) {
    return;  // The outputs were all there is to compare.
  }
}

}  // namespace scull::cli
