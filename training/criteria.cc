#include "training/criteria.h"

#include <algorithm>
#include <numeric>

#include "framework/dataflow.h"
#include "framework/open_types.h"
#include "training/class_scores.h"
#include "training/program_edits.h"
#include "training/score_terms.h"

namespace scull::internal {
namespace {

using Name = std::string;
using enum DType;

bool IsCopyOrCast(const Op& op) { return IsCopy(op) || op.type == "cast"; }

class Attacher {
 public:
  Attacher(Model& model, const Objective& objective, const TensorMap& data)
      : model_(model),
        program_(model.program),
        objective_(objective),
        data_(data),
        output_(FindScoredOutput(program_, objective)),
        terms_(program_, objective, data) {}

  ScoreVariables SquaredError() {
    const TensorType type = CheckFloats();
    const Name label = LabelLike(type);
    // Unlike a subtraction, a sum refuses to broadcast.
    const Name errors =
        Call(program_, "sum", {{"X", {output_, terms_.Apply("scale", label, {{"scale", -1.0F}})}}});
    return {{"loss", terms_.MeanOverLabels(terms_.Apply("square", errors), label, type.dtype)}};
  }

  ScoreVariables Sigmoid() {
    const TensorType type = CheckFloats();
    Name logits = output_;
    const Op* source = Writers(program_).FindSource(logits, IsCopy);
    SCULL_CHECK(source == nullptr || source->type != "softmax",
                "'{}' comes from a softmax, which suits a cross entropy", output_);
    logits = source != nullptr && source->type == "sigmoid" ? source->inputs.at("X")[0] : output_;
    const Name label = LabelLike(type);
    const Name losses = Call(program_, "sigmoid_cross_entropy_with_logits",
                             {{"X", {logits}}, {"Label", {label}}}, {{"ignore_index", terms_.ignored()}});
    const Name hits = terms_.Combine("equal", terms_.Mark("greater_than", logits, 0, type.dtype),
                                     terms_.Apply("round", label));
    return {{"loss", terms_.MeanOverLabels(losses, label, type.dtype)}, {"accuracy", Accuracy(hits, label)}};
  }

  ScoreVariables CrossEntropy() {
    std::optional<int> axis = objective_.axis;
    // Segmenters are exported with an arg_max at their end.
    Name chosen = output_;
    if (const Op* choice = Writers(program_).FindSource(chosen, IsCopyOrCast);
        choice != nullptr && choice->type == "arg_max") {
      output_ = choice->inputs.at("X")[0];
      axis = axis.value_or(std::get<int64_t>(AttrOf(*choice, "axis").elements()[0]));
    }
    TensorType type = CheckFloats();
    const int rank = type.shape.rank();
    const bool is_soft = IsFloat(terms_.label().dtype()) && terms_.label().rank() == rank &&
                         terms_.label().shape().Count(1, rank) > 1 &&
                         std::ranges::count(terms_.label().shape().Slice(1, rank), 1) == 0;
    const int class_axis = axis ? type.shape.ResolveAxis(*axis)
                                : FindClassAxis(program_, output_, type.shape, terms_.label().shape());
    const int64_t classes = type.shape[class_axis];
    SCULL_CHECK(class_axis > 0 && classes != 1,
                "a cross entropy needs the scores of two or more classes for each example, but '{}' is {}. A "
                "sigmoid loss or a squared error suits a single score",
                output_, type);
    SCULL_CHECK(!is_soft || !objective_.ignore,
                "a label can be ignored only if labels are classes, but these are distributions");
    const ClassScores scores = FindClassScores(model_, output_, type.shape, class_axis, data_);

    const Shape places = type.shape.Slice(0, class_axis).Append(type.shape.Slice(class_axis + 1, rank));
    const bool keeps_axis =
        terms_.label().rank() == rank && (is_soft || terms_.label().shape()[class_axis] == 1);
    type.shape[class_axis] = is_soft ? classes : 1;
    Name label =
        terms_.FeedLabel({is_soft ? type.dtype : kInt64, keeps_axis ? type.shape : Shape(places).Append(1)});
    if (keeps_axis) label = ClassesLast(label, class_axis, rank);
    const Name turned = ClassesLast(scores.name, class_axis, rank);
    const Name losses = Call(
        program_, "softmax_with_cross_entropy",
        {{"Logits", {scores.are_logits ? turned : Lifted(turned)}}, {"Label", {label}}},
        {{"use_softmax", scores.are_logits}, {"soft_label", is_soft}, {"ignore_index", terms_.ignored()}},
        "Loss");
    program_.blocks[0].ops.back().outputs["Softmax"] = {DeclareNew(program_.blocks[0], "@SOFTMAX")};

    const Name truth = terms_.Reshape(is_soft ? Best(label) : terms_.Cast(label, kInt64), {-1});
    const Name guesses = terms_.Reshape(Best(turned), {-1});
    ScoreVariables variables{{"loss", terms_.MeanOverLabels(losses, label, type.dtype)},
                             {"accuracy", Accuracy(terms_.Combine("equal", guesses, truth), truth)}};
    if (rank >= 4 && classes != kUnknownSize) variables["iou"] = MeanOverlap(guesses, truth, classes);
    return variables;
  }

  ScoreVariables Ctc() {
    const TensorType type = CheckFloats();
    SCULL_CHECK(type.shape.rank() == 3,
                "a CTC loss needs scores of shape [examples, steps, classes], but '{}' is {}", output_, type);
    const ClassScores scores = FindClassScores(model_, output_, type.shape, 2, data_);
    const bool is_padded = terms_.label().lod().empty();
    Name label = terms_.FeedLabel({kInt64, {kUnknownSize, is_padded ? kUnknownSize : 1}});
    if (is_padded && terms_.label().rank() == 1)
      label = terms_.Apply("unsqueeze2", label, {{"axes", std::vector{-1}}});
    if (!is_padded) {
      const Name padding =
          Call(program_, "fill_constant", {},
               {{"shape", std::vector{1}}, {"dtype", static_cast<int>(kInt64)}, {"value", -1.0F}});
      const Name flat =
          Call(program_, "lod_reset", {{"X", {terms_.Reshape(label, {-1})}}, {"Y", {objective_.label}}});
      label = Call(program_, "sequence_pad", {{"X", {flat}}, {"PadValue", {padding}}});
      program_.blocks[0].ops.back().outputs["Length"] = {DeclareNew(program_.blocks[0], "@LENGTH")};
    }
    const auto count_in_rows = [&](const Name& marks) {
      return terms_.Apply("reduce_sum", marks, {{"dim", std::vector{1}}});
    };
    const Name lengths = count_in_rows(terms_.Mark("greater_equal", label, 0, kInt64));
    const Name best = Best(scores.name);
    const Name steps = count_in_rows(terms_.Apply("fill_any_like", best, {{"value", 1.0F}}));
    const Name logits = scores.are_logits ? scores.name : terms_.Apply("log", Lifted(scores.name));
    const Name losses =
        Call(program_, "warpctc",
             {{"Logits", {terms_.Apply("transpose2", logits, {{"axis", std::vector{1, 0, 2}}})}},
              {"Label", {label}},
              {"LogitsLength", {steps}},
              {"LabelLength", {lengths}}},
             {{"refuses_long_labels", true}}, "Loss");

    const Name text =
        Call(program_, "ctc_align", {{"Input", {best}}, {"InputLength", {steps}}}, {}, "Output");
    const Name text_lengths = DeclareNew(program_.blocks[0], "@LENGTH");
    program_.blocks[0].ops.back().outputs["OutputLength"] = {text_lengths};
    const Name edits = Call(
        program_, "edit_distance",
        {{"Hyps", {text}}, {"Refs", {label}}, {"HypsLength", {text_lengths}}, {"RefsLength", {lengths}}});
    return {{"loss", terms_.Apply("mean", losses)},
            {"accuracy", terms_.Apply("mean", terms_.Mark("equal", edits, 0, kFloat64))},
            {"edit_distance", terms_.Apply("mean", edits)}};
  }

  ScoreVariables Crf() {
    Name tags = output_;
    const Op* source = Writers(program_).FindSource(tags, IsCopyOrCast);
    SCULL_CHECK(source != nullptr && IsOneOf(*source, {"crf_decoding", "viterbi_decode"}),
                "a CRF loss needs the result of crf_decoding or viterbi_decode, but '{}' is neither",
                output_);
    SlotMap inputs = source->type == "crf_decoding" ? source->inputs : AsCrfDecoding(Op(*source));
    inputs.erase("Label");
    const Name path = Call(program_, "crf_decoding", inputs, {}, "ViterbiPath");
    const bool is_padded = inputs.contains("Length") && !inputs["Length"].empty();
    const Name label =
        terms_.FeedLabel({kInt64, is_padded ? Shape{kUnknownSize, kUnknownSize, 1} : Shape{kUnknownSize, 1}});
    // Decoding tells where its path agrees with given tags, which that path itself does wherever there is no
    // padding.
    const auto agreement = [&](const Name& given) {
      inputs["Label"] = {given};
      return terms_.Reshape(terms_.Cast(Call(program_, "crf_decoding", inputs, {}, "ViterbiPath"), kFloat64),
                            {-1});
    };
    Name counts = terms_.Reshape(terms_.Mark("not_equal", label, terms_.ignored(), kFloat64), {-1});
    if (is_padded) counts = terms_.Combine("elementwise_mul", counts, agreement(path));
    const Name hits = terms_.Combine("elementwise_mul", counts, agreement(label));
    const Name losses =
        Call(program_, "linear_chain_crf", inputs, {{"ignore_index", terms_.ignored()}}, "LogLikelihood");
    return {{"loss", terms_.Apply("mean", losses)},
            {"accuracy", terms_.Ratio(terms_.Sum(hits), terms_.Sum(counts), kFloat64)}};
  }

 private:
  TensorType CheckFloats() const {
    TensorType type = InferTypeOf(program_, output_);
    // Only a run tells the rank behind some ops, and behind loops that change one.
    if (const auto values = type.known() ? std::nullopt : RunFirstExamples(model_, output_, data_))
      type = WithoutSizes(values->type());
    SCULL_CHECK(IsFloat(type.dtype) && type.shape.rank() > 0,
                "a loss needs an output of floats with a row for each example, but '{}' is {}", output_,
                type);
    return type;
  }

  Name LabelLike(const TensorType& type) const {
    const Name label = terms_.FeedLabel(type);
    return terms_.label().rank() == type.shape.rank()
               ? label
               : terms_.Apply("unsqueeze2", label, {{"axes", std::vector{-1}}});
  }

  // The gradient divides by the label's probability, which underflows where a model is sure and wrong.
  Name Lifted(const Name& probabilities) const {
    return terms_.Apply("scale", probabilities, {{"bias", 1e-35F}});
  }
  Name Best(const Name& scores) const { return terms_.Apply("arg_max", scores, {{"axis", int64_t{-1}}}); }
  Name Accuracy(const Name& hits, const Name& label) const {
    return terms_.MeanOverLabels(terms_.Cast(hits, kFloat64), label, kFloat64);
  }

  Name ClassesLast(const Name& x, int axis, int rank) const {
    if (axis == rank - 1) return x;
    std::vector<int> order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
    return terms_.Apply("transpose2", x, {{"axis", order}});
  }

  // The intersection over the union, as a mean over the classes that occur.
  Name MeanOverlap(const Name& guesses, const Name& truth, int64_t classes) const {
    const Name counts = terms_.Reshape(terms_.Mark("not_equal", truth, terms_.ignored(), kFloat32), {-1, 1});
    const auto marks = [&](const Name& x) {
      return terms_.Combine("elementwise_mul",
                            terms_.Apply("one_hot_v2", x, {{"depth", classes}, {"allow_out_of_range", true}}),
                            counts);
    };
    const auto total = [&](const char* combination, const Name& a, const Name& b) {
      return terms_.Apply("reduce_sum", terms_.Combine(combination, a, b),
                          {{"dim", std::vector{0}}, {"out_dtype", static_cast<int>(kFloat64)}});
    };
    const Name guessed = marks(guesses);
    const Name labelled = marks(truth);
    const Name unions = total("elementwise_max", guessed, labelled);
    const Name overlaps = terms_.Ratio(total("elementwise_mul", guessed, labelled), unions, kFloat64);
    return terms_.Ratio(terms_.Sum(overlaps), terms_.Sum(terms_.Apply("sign", unions)), kFloat64);
  }

  // crf_decoding has two further rows, for the first and the last tag.
  SlotMap AsCrfDecoding(const Op& viterbi) const {
    const Name transitions = viterbi.inputs.at("Transition")[0];
    const auto row = [&](int index) {
      const Name taken = Call(program_, "slice", {{"Input", {transitions}}},
                              {{"axes", std::vector{0}},
                               {"starts", std::vector{index}},
                               {"ends", std::vector{index == -1 ? INT32_MAX : index + 1}}});
      return AttrOf(viterbi, "include_bos_eos_tag") == true ? taken : terms_.Apply("fill_any_like", taken);
    };
    return {{"Emission", viterbi.inputs.at("Input")},
            {"Length", viterbi.inputs.at("Length")},
            {"Transition", {Call(program_, "concat", {{"X", {row(-1), row(-2), transitions}}})}}};
  }

  Model& model_;
  Program& program_;
  const Objective& objective_;
  const TensorMap& data_;
  Name output_;
  ScoreTerms terms_;
};

}  // namespace

std::string FindScoredOutput(const Program& program, const Objective& objective) {
  SCULL_CHECK(!objective.variable.empty() || !program.fetches.empty(),
              "the program fetches nothing; name the variable to attach the loss to");
  return objective.variable.empty() ? program.fetches[0] : objective.variable;
}

ScoreVariables AttachLoss(Model& model, const Objective& objective, const TensorMap& data) {
  SCULL_CHECK(!objective.axis || objective.criterion == Criterion::kCrossEntropy,
              "only a cross entropy takes an axis");
  SCULL_CHECK(
      !objective.ignore || (objective.criterion != Criterion::kOwn && objective.criterion != Criterion::kCtc),
      "this loss cannot ignore a label");
  if (objective.criterion == Criterion::kOwn) return {{"loss", objective.variable}};
  Attacher attacher(model, objective, data);
  switch (objective.criterion) {
    case Criterion::kCrossEntropy: return attacher.CrossEntropy();
    case Criterion::kSigmoid: return attacher.Sigmoid();
    case Criterion::kCtc: return attacher.Ctc();
    case Criterion::kCrf: return attacher.Crf();
    default: return attacher.SquaredError();
  }
}

}  // namespace scull::internal
