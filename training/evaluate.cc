#include "scull/evaluate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "executor/runner.h"
#include "framework/elements.h"
#include "framework/text.h"
#include "training/criteria.h"
#include "training/data_set.h"
#include "training/modes.h"
#include "training/program_edits.h"

namespace scull {
namespace {

// A multiple of a sum adds up over the batches as the sum does, and likewise for a mean.
bool IsMultiple(const Op& op) {
  return internal::IsCopy(op) || (op.type == "scale" && internal::AttrOf(op, "bias") == 0.0F);
}

// How the batches' values of one variable make up that of all the data.
struct Tally {
  Tally(const Program& program, std::string score, std::string variable)
      : name(std::move(score)), value(std::move(variable)), terms(value) {
    std::string result = value;
    const Op* source = internal::FindSource(program, result, IsMultiple);
    if (source == nullptr) return;
    if (source->type == "mean" || source->type == "reduce_mean") {
      kind = Kind::kMeanOfTerms;
      terms = source->inputs.at("X")[0];
    } else if (source->type == "accuracy" && source->outputs.at("Accuracy")[0] == result) {
      kind = Kind::kMeanOfTerms;
      std::string copied = value;
      is_share = internal::FindSource(program, copied, internal::IsCopy) == source;
      terms = source->inputs.at("Label")[0];
    } else if (source->type == "accuracy" || source->type == "reduce_sum") {
      kind = Kind::kSum;
    }
  }

  void Add(const Tensor& batch_value, const Tensor& batch_terms, int64_t examples) {
    SCULL_CHECK(batch_value.size() == 1, "'{}' must be one number, but is {}", value, batch_value.type());
    const int64_t weight = kind == Kind::kSum           ? 1
                           : kind == Kind::kMeanOfTerms ? batch_terms.size()
                                                        : examples;
    const auto sum = static_cast<double>(ReadElement(batch_value, 0) * weight);
    if (weight > 0) total += is_share ? std::round(sum) : sum;
    weights += weight;
  }

  double Result() const { return kind == Kind::kSum ? total : total / static_cast<double>(weights); }

  enum class Kind : uint8_t { kMeanOfExamples, kMeanOfTerms, kSum };

  std::string name;
  std::string value;
  std::string terms;
  Kind kind = Kind::kMeanOfExamples;
  bool is_share = false;  // Of examples, whose number is whole.
  double total = 0;
  int64_t weights = 0;
};

// Adds the ops of the objective's criterion, if it has one.
std::vector<Tally> ChooseScores(Program& program, const Objective& objective, const TensorMap& data) {
  std::vector<Tally> tallies;
  const auto score = [&](const std::string& name, const std::string& variable) {
    if (!variable.empty() && std::ranges::count(tallies, name, &Tally::name) == 0)
      tallies.emplace_back(program, name, variable);
  };
  const internal::AttachedLoss attached = internal::AttachLoss(program, objective, data);
  if (objective.criterion == Criterion::kOwn) {
    score(attached.loss, attached.loss);
    for (const std::string& name : program.fetches) {
      if (const TensorType type = internal::InferTypeOf(program, name);
          type.known() && type.shape.Count() == 1)
        score(name, name);
    }
  } else {
    score("loss", attached.loss);
    score("accuracy", attached.accuracy);
  }
  SCULL_CHECK(!tallies.empty(),
              "there is nothing to score, as no fetch ({}) is one number. Name a loss, or attach one",
              Join(program.fetches));
  return tallies;
}

}  // namespace

Scores Evaluate(const Model& model, const TensorMap& data, const EvaluateOptions& options) {
  SCULL_CHECK(options.batch >= 1, "the batch size must be at least 1, but is {}", options.batch);
  SCULL_CHECK(!model.program.blocks.empty(), "the program has no blocks");
  Model tested{internal::ForwardPart(model.program, options.objective.variable), model.parameters};
  internal::SwitchToTestMode(tested.program);
  std::vector<Tally> tallies = ChooseScores(tested.program, options.objective, data);

  PlanOptions plan_options{.device = options.device, .on_warning = options.on_warning};
  for (const Tally& tally : tallies)
    plan_options.fetches.insert(plan_options.fetches.end(), {tally.value, tally.terms});
  internal::Runner runner(internal::Compile(tested, plan_options),
                          {.threads = options.threads, .allow_tf32 = options.allow_tf32});
  const internal::DataSet examples(runner.plan(), runner.plan().feeds.size(), data, options.on_warning);

  std::vector<int64_t> batch;
  std::vector<Tensor> fetches;
  for (int64_t first = 0; first < examples.size(); first += std::ssize(batch)) {
    batch.resize(std::min(options.batch, examples.size() - first));
    std::iota(batch.begin(), batch.end(), first);
    Concerning(Format("examples {} to {}", first, batch.back()),
               [&] { runner.Run(examples.Gather(batch), fetches); });
    for (size_t i = 0; i < tallies.size(); ++i)
      tallies[i].Add(fetches[2 * i], fetches[2 * i + 1], std::ssize(batch));
  }
  Scores scores;
  for (const Tally& tally : tallies) scores[tally.name] = tally.Result();
  return scores;
}

}  // namespace scull
