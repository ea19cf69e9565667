#include "scull/quantize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "framework/messages.h"
#include "quantization/calibration.h"
#include "quantization/costs.h"
#include "quantization/judge.h"
#include "scull/transforms.h"
#include "training/program_edits.h"

namespace scull {
namespace quantization {
namespace {

using Verdict = QuantizedLayer::Verdict;

Model ForInference(const Model& model) {
  SCULL_CHECK(!model.program.blocks.empty(), "the program has no blocks");
  Model tested{InTestMode(internal::ForwardPart(model.program, "")), model.parameters};
  SCULL_CHECK(!tested.program.fetches.empty(),
              "the program fetches nothing, so no error can be measured. Name its results");
  std::erase_if(tested.parameters, [&](const auto& parameter) {
    return std::ranges::none_of(tested.program.blocks,
                                [&](const Block& block) { return block.vars.contains(parameter.first); });
  });
  return tested;
}

size_t CountBytes(const Model& model) {
  size_t bytes = 0;
  for (const auto& [name, parameter] : model.parameters) bytes += parameter.byte_size();
  return bytes;
}

// The examples' three uses. Each takes no more of them than it can work through in some seconds.
struct Division {
  Trials calibrating;
  Trials ranking;   // The layers, by their errors. It shares examples with the first only if there are few.
  Trials held_out;  // From both, unless there is just one.
};

Division Divide(const Trials& all, double work, size_t layers) {
  constexpr double kMostExamples = 1024;
  const auto afford = [&](int64_t available, double budget, double fewest) {
    return std::clamp<int64_t>(available, 1,
                               static_cast<int64_t>(std::clamp(budget / work, fewest, kMostExamples)));
  };
  const int64_t held_out = afford(all.size() / 4, 1e12, 4);
  const int64_t rest = std::max<int64_t>(all.size() - held_out, 1);
  const int64_t ranking = afford(rest, 5e12 / static_cast<double>(layers), 1);
  return {all.Slice(0, afford(rest, 1e12, 8)), all.Slice(rest - ranking, ranking),
          all.Slice(all.size() - held_out, held_out)};
}

// Chooses the scheme, and the layers that take it.
class Search {
 public:
  Search(const Network& network, const Trials& all, const QuantizeOptions& options)
      : network_(network),
        options_(options),
        arithmetic_(CountArithmetic(network, all)),
        division_(Divide(all, arithmetic_.work, network.layers.size())),
        calibration_(network, division_.calibrating),
        judge_(network, division_.held_out) {
    for (const Layer& layer : network.layers) {
      layers_.push_back({layer.weights, network.model.program.blocks[0].ops[layer.position].type,
                         Verdict::kInt8, arithmetic_.shares[layers_.size()]});
    }
  }

  Quantization Run() && {
    Try(Calibration::Aim::kSpeed);
    if (error_ > options_.tolerance) Try(Calibration::Aim::kAccuracy);
    if (std::isfinite(options_.tolerance)) MeasureEachLayer();
    while (error_ > options_.tolerance && !selection_.empty()) {
      DropInexactLayers();
      Settle();  // What a layer gains depends on its neighbours.
    }
    Quantization result{.model = {},
                        .calibration_examples = division_.calibrating.size(),
                        .held_out_examples = division_.held_out.size()};
    if (options_.timing) {
      const auto [before, after] = Time({}, selection_);
      if (after.total_seconds >= before.total_seconds) Keep({}, Verdict::kNoFaster);
      result.seconds_before = before.total_seconds;
      result.seconds_after = selection_.empty() ? before.total_seconds : after.total_seconds;
    }
    result.model = Apply(network_, scheme_, selection_, /*fetches_judged=*/false).model;
    for (const size_t layer : selection_) result.int8_share += layers_[layer].share;
    result.layers = std::move(layers_);
    result.error = selection_.empty() ? 0 : error_;
    result.bytes_before = CountBytes(network_.model);
    result.bytes_after = CountBytes(result.model);
    return result;
  }

 private:
  void Try(Calibration::Aim aim) {
    scheme_ = calibration_.MakeScheme(aim);
    selection_.resize(layers_.size());
    std::iota(selection_.begin(), selection_.end(), 0);
    for (QuantizedLayer& layer : layers_) layer.verdict = Verdict::kInt8;
    gains_ = arithmetic_.shares;
    Settle();
  }

  // Drops the layers that gain nothing, and measures the error of the rest.
  void Settle() {
    if (options_.timing) DropSlowLayers();
    error_ = judge_.MeasureError(scheme_, selection_);
  }

  std::array<Timing, 2> Time(const Selection& first, const Selection& second) const {
    return TimeInTurns(network_, Apply(network_, scheme_, first, /*fetches_judged=*/false),
                       Apply(network_, scheme_, second, /*fetches_judged=*/false), division_.calibrating);
  }

  void DropSlowLayers() {
    const auto [before, after] = Time({}, selection_);
    Selection faster;
    for (const size_t layer : selection_) {
      gains_[layer] = before.seconds[layer] - after.seconds[layer];
      if (gains_[layer] > 0) faster.push_back(layer);
    }
    if (faster.size() == selection_.size()) return;
    // A layer that is no faster itself may still spare its neighbours a conversion.
    const auto [with, without] = Time(selection_, faster);
    if (without.total_seconds <= with.total_seconds) Keep(faster, Verdict::kNoFaster);
  }

  void MeasureEachLayer() {
    const Judge judge(network_, division_.ranking);
    for (const size_t layer : selection_) layers_[layer].error = judge.MeasureError(scheme_, {layer});
  }

  // Squared errors add up, so the layers that gain the most for theirs come first. Bisection finds how many
  // fit.
  void DropInexactLayers() {
    Selection order = selection_;
    std::ranges::sort(order, std::greater(), [&](size_t layer) {
      const double error = layers_[layer].error.value_or(0);
      return std::pair(gains_[layer] / (error * error + 1e-20), layer);
    });
    Selection best;
    for (size_t too_many = order.size(); best.size() + 1 < too_many;) {
      Selection tried = order;
      tried.resize((best.size() + too_many) / 2);
      if (judge_.MeasureError(scheme_, tried) <= options_.tolerance) {
        best = std::move(tried);
      } else {
        too_many = tried.size();
      }
    }
    Keep(best, Verdict::kTooInexact);
  }

  void Keep(const Selection& kept, Verdict of_others) {
    for (const size_t layer : selection_) layers_[layer].verdict = of_others;
    for (const size_t layer : kept) layers_[layer].verdict = Verdict::kInt8;
    selection_ = kept;
  }

  const Network& network_;
  const QuantizeOptions& options_;
  const Arithmetic arithmetic_;
  const Division division_;
  const Calibration calibration_;
  const Judge judge_;

  Scheme scheme_;
  Selection selection_;
  double error_ = 0;           // Of that.
  std::vector<double> gains_;  // For each layer: the seconds that it saves, or else its share.
  std::vector<QuantizedLayer> layers_;
};

Quantization QuantizeModel(const Model& tested, const Examples& examples, const QuantizeOptions& options,
                           const RunOptions& limits) {
  SCULL_CHECK(options.tolerance > 0, "the tolerance must be above 0, but is {}", options.tolerance);
  SCULL_CHECK(examples.count > 0 && examples.read, "there are no examples to calibrate on");
  const auto warn = [&](const std::string& message) {
    if (options.on_warning) options.on_warning(message);
  };
  const Network network(tested);
  const Trials trials(examples, options, limits);
  constexpr int64_t kFewestTelling = 16;
  if (trials.size() == 1) {
    warn("there is only one distinct example, so none is held out. On others, the error may be far larger");
  } else if (trials.size() < kFewestTelling) {
    warn(
        Format("there are only {} distinct examples. On others, the error may be far larger", trials.size()));
  }
  Quantization result = Search(network, trials, options).Run();
  if (std::ranges::count(result.layers, Verdict::kInt8, &QuantizedLayer::verdict) == 0)
    warn("no layer is both faster and exact enough in int8, so the model stays in float32");
  return result;
}

}  // namespace
}  // namespace quantization

std::string ToString(QuantizedLayer::Verdict verdict) {
  constexpr std::array kNames{"int8", "too_inexact", "no_faster"};
  return kNames.at(static_cast<size_t>(verdict));
}

Quantization Quantize(const Model& model, const Examples& examples, const QuantizeOptions& options,
                      const RunOptions& limits) {
  return ReportingLackOfMemory([&] {
    return quantization::QuantizeModel(quantization::ForInference(model), examples, options, limits);
  });
}

Quantization Quantize(const Model& model, const TensorMap& data, const QuantizeOptions& options,
                      const RunOptions& limits) {
  return ReportingLackOfMemory([&] {
    const Model tested = quantization::ForInference(model);
    return quantization::QuantizeModel(
        tested, quantization::SplitIntoExamples(tested, data, options.on_warning), options, limits);
  });
}

}  // namespace scull
