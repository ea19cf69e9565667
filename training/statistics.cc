#include "training/statistics.h"

#include <algorithm>
#include <map>
#include <utility>

#include "framework/dataflow.h"
#include "framework/elements.h"
#include "scull/transforms.h"
#include "training/modes.h"

namespace scull::internal {
namespace {

// Of one channel, over the batches so far.
struct Moments {
  void Add(double batch_count, double batch_mean, double batch_variance) {
    const double share = batch_count / (count += batch_count);
    const double shift = batch_mean - mean;
    mean += share * shift;
    variance = (1 - share) * (variance + share * shift * shift) + share * batch_variance;
  }

  double count = 0;
  double mean = 0;
  double variance = 0;
};

double Element(const Tensor& tensor, int64_t index) {
  return static_cast<double>(ReadElement(tensor, index));
}

Tensor Collect(const std::vector<Moments>& channels, double Moments::* field, const Tensor& like) {
  std::vector<double> values(channels.size());
  std::ranges::transform(channels, values.begin(), field);
  return ConvertTensor(Tensor::From<double>(values, like.shape()), like.dtype());
}

}  // namespace

StatisticsMeter::StatisticsMeter(const Program& program) {
  const std::vector<Op>& ops = program.blocks[0].ops;
  if (std::ranges::none_of(ops, LearnsStatistics)) return;
  // Dropout is off, as it is where the statistics will be used.
  program_ = InTestMode(program);
  program_.fetches.clear();
  Block& block = program_.blocks[0];
  std::vector<Op> tested = std::exchange(block.ops, {});
  for (size_t position = 0; position < ops.size(); ++position) {
    Op op = ops[position];
    if (!LearnsStatistics(op) || !block.vars[op.inputs.at("Mean")[0]].is_parameter) {
      block.ops.push_back(std::move(tested[position]));
      continue;
    }
    const Layer& layer = layers_.emplace_back(
        Layer{op.inputs.at("Mean")[0], op.inputs.at("Variance")[0], DeclareNew(block, "@MEAN"),
              DeclareNew(block, "@VARIANCE"), DeclareNew(block, "@ELEMENTS")});
    // Without momentum, the moving averages are the batch's own statistics.
    op.attrs.insert_or_assign("momentum", 0.0F);
    op.inputs.erase("MomentumTensor");
    op.outputs["MeanOut"] = {layer.mean};
    op.outputs["VarianceOut"] = {layer.variance};
    block.ops.push_back({"size", {{"Input", op.inputs.at("X")}}, {{"Out", {layer.elements}}}});
    block.ops.push_back(std::move(op));
    program_.fetches.insert(program_.fetches.end(), {layer.mean, layer.variance, layer.elements});
  }
}

bool StatisticsMeter::Measures(const std::string& parameter) const {
  return std::ranges::any_of(layers_, [&](const Layer& layer) {
    return layer.stored_mean == parameter || layer.stored_variance == parameter;
  });
}

TensorMap StatisticsMeter::Measure(const TensorMap& parameters,
                                   const std::vector<std::vector<int64_t>>& batches,
                                   const BatchFeeds& feeds_of, Device device,
                                   const SessionOptions& options) const {
  Session session(Plan({program_, parameters}, {.device = device}), options);
  std::map<std::string, std::vector<Moments>> moments;  // By the stored mean, which layers may share.
  for (const std::vector<int64_t>& batch : batches) {
    TensorMap results;
    try {
      results = session.Run(feeds_of(batch));
    } catch (const Error&) {
      // A bad example that training has not come to must not cost the model.
      if (&batch == &batches.front()) throw;
      continue;
    }
    for (const Layer& layer : layers_) {
      const Tensor& mean = results.at(layer.mean);
      const Tensor& variance = results.at(layer.variance);
      const double count = Element(results.at(layer.elements), 0) / static_cast<double>(mean.size());
      // batch_norm passes a single value through, and measures nothing.
      if (!(count > 1) || !IsFinite(mean) || !IsFinite(variance)) continue;
      std::vector<Moments>& channels = moments[layer.stored_mean];
      channels.resize(mean.size());
      for (int64_t c = 0; c < mean.size(); ++c)
        channels[c].Add(count, Element(mean, c), Element(variance, c));
    }
  }
  TensorMap statistics;
  for (const Layer& layer : layers_) {
    const auto found = moments.find(layer.stored_mean);
    if (found == moments.end()) continue;
    for (const auto& [name, field] :
         {std::pair{layer.stored_mean, &Moments::mean}, {layer.stored_variance, &Moments::variance}})
      statistics[name] = Collect(found->second, field, parameters.at(name));
  }
  return statistics;
}

}  // namespace scull::internal
