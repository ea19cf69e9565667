#include "training/score_terms.h"

#include <algorithm>

#include "training/program_edits.h"

namespace scull::internal {

using Name = ScoreTerms::Name;

ScoreTerms::ScoreTerms(Program& program, const Objective& objective, const TensorMap& data)
    : program_(program), objective_(objective) {
  const auto label = data.find(objective.label);
  SCULL_CHECK(label != data.end(), "the data have no '{}' to compare the output with", objective.label);
  SCULL_CHECK(ignored() >= INT32_MIN && ignored() <= INT32_MAX,
              "the label to ignore must fit int32, but is {}", ignored());
  label_ = &label->second;
}

// A feed that the program has already, as one with a loss of its own does, serves as it is.
Name ScoreTerms::FeedLabel(const TensorType& expected) const {
  const std::string& name = objective_.label;
  Shape shape = label_->shape();
  if (shape.rank() == expected.shape.rank() - 1) shape.Append(1);
  SCULL_CHECK(shape.rank() == expected.shape.rank() &&
                  Agree(shape.Slice(1, shape.rank()), expected.shape.Slice(1, shape.rank())),
              "the label '{}' has shape {}, but this loss needs {}", name, label_->shape(), expected.shape);
  if (std::ranges::count(program_.feeds, name) > 0) return name;
  const Var var{{expected.dtype, Shape::Filled(label_->rank(), kUnknownSize)}};
  SCULL_CHECK(program_.blocks[0].vars.emplace(name, var).second,
              "the program has a variable '{}' already, so the label needs another name", name);
  return program_.feeds.emplace_back(name);
}

Name ScoreTerms::Apply(const std::string& type, const Name& x, AttributeMap attrs) const {
  return Call(program_, type, {{"X", {x}}}, std::move(attrs));
}

Name ScoreTerms::Combine(const std::string& type, const Name& x, const Name& y) const {
  return Call(program_, type, {{"X", {x}}, {"Y", {y}}});
}

Name ScoreTerms::Cast(const Name& x, DType dtype) const {
  return Apply("cast", x, {{"in_dtype", -1}, {"out_dtype", static_cast<int>(dtype)}});
}

Name ScoreTerms::Reshape(const Name& x, const std::vector<int64_t>& shape) const {
  return Apply("reshape2", x, {{"shape", shape}});
}

Name ScoreTerms::Mark(const std::string& comparison, const Name& x, int64_t number, DType dtype) const {
  return Cast(Combine(comparison, x, Apply("fill_any_like", x, {{"value", static_cast<double>(number)}})),
              dtype);
}

Name ScoreTerms::Ratio(const Name& sum, const Name& count, DType dtype) const {
  return Combine("elementwise_div", sum, Combine("elementwise_add", count, Mark("equal", count, 0, dtype)));
}

Name ScoreTerms::MeanOverLabels(const Name& terms, const Name& label, DType dtype) const {
  if (!objective_.ignore) return Apply("mean", terms);
  const Name counts = Reshape(Mark("not_equal", label, ignored(), dtype), {-1});
  return Ratio(Sum(Combine("elementwise_mul", Reshape(terms, {-1}), counts)), Sum(counts), dtype);
}

}  // namespace scull::internal
