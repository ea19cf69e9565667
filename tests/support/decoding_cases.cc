#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

template <typename T>
Tensor Fractions(CaseDraw& draw, const Shape& shape) {
  std::vector<T> values(shape.Count());
  for (T& value : values) value = static_cast<T>(draw.Between(1, 999)) / 1000;
  return Tensor::From(values, shape);
}

Tensor Probabilities(CaseDraw& draw, const Shape& shape) {
  return draw.dtype() == kFloat32 ? Fractions<float>(draw, shape) : Fractions<double>(draw, shape);
}

// At least one column.
Shape Rows(CaseDraw& draw) {
  Shape shape = draw.ShapeOfRank(2, 2);
  ++shape[1];
  return shape;
}

OpCase OfProbabilities(CaseDraw& draw) {
  return {"", {{"X", {Probabilities(draw, draw.ShapeOfRank(0, 3))}}}};
}

OpCase Binomial(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  return {"", {{"Count", {draw.PositiveInput(shape)}}, {"Prob", {Probabilities(draw, shape)}}}};
}

OpCase Dirichlet(CaseDraw& draw) { return {"", {{"Alpha", {draw.PositiveInput(Rows(draw))}}}}; }

OpCase GaussianLike(CaseDraw& draw) { return {"", {{"x", {draw.Input(draw.ShapeOfRank(0, 3))}}}}; }

OpCase UniformForBatch(CaseDraw& draw) {
  return {"", {{"Input", {draw.Input(Rows(draw))}}}, {{"shape", std::vector{-1, draw.Size(5)}}}};
}

OpCase Randint(CaseDraw& draw) {
  return {"", {}, {{"shape", std::vector{draw.Size(draw.elements())}}, {"low", -3}, {"high", 9}}};
}

OpCase Randperm(CaseDraw& draw) { return {"", {}, {{"n", draw.Size(draw.elements())}}}; }

OpCase Multinomial(CaseDraw& draw) {
  const Shape shape = Rows(draw);
  return {"",
          {{"X", {draw.PositiveInput(shape)}}},
          {{"num_samples", draw.Between(1, shape[1])}, {"replacement", draw.Flip()}}};
}

OpCase TopP(CaseDraw& draw) {
  const Shape shape = Rows(draw);
  return {"",
          {{"x", {Probabilities(draw, shape)}}, {"ps", {draw.PositiveInput({shape[0]})}}},
          {{"k", draw.Between(0, shape[1])}, {"mode", draw.Flip() ? "truncated" : "non-truncated"}}};
}

OpCase GatherTree(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(3, 3);
  const int last_beam = std::max(static_cast<int>(shape[2]) - 1, 0);
  return {
      "",
      {{"Ids", {draw.Values({kInt64, shape})}}, {"Parents", {draw.Values({kInt64, shape}, 0, last_beam)}}}};
}

OpCase BeamSearch(CaseDraw& draw) {
  const Shape shape = Rows(draw);
  return {"",
          {{"scores", {draw.Input(shape, draw.Sequences(shape[0]))}},
           {"pre_scores", {draw.Input({shape[0], 1})}},
           {"pre_ids", {draw.Values({kInt64, {shape[0], 1}}, 0, 2)}}},
          {{"level", 0}, {"beam_size", draw.Between(1, 4)}, {"end_id", 0}}};
}

OpCase EditDistance(CaseDraw& draw) {
  const int64_t count = draw.Size(9);
  OpCase distance;
  for (const std::string slot : {"Hyps", "Refs"}) {
    const int steps = draw.Size(20);
    distance.inputs[slot] = {draw.Values({kInt64, {count, steps}}, 0, 3)};
    distance.inputs[slot + "Length"] = {draw.Values({kInt64, {count}}, 0, steps)};
  }
  return distance;
}

const CaseRegistration kCases{
    {"beam_search", BeamSearch},
    {"bernoulli", OfProbabilities},
    {"binomial", Binomial},
    {"dirichlet", Dirichlet},
    {"edit_distance", EditDistance},
    {"exponential", Unary},
    {"gather_tree", GatherTree},
    {"gaussian_inplace", GaussianLike},
    {"gumbel_softmax", AlongAnAxis},
    {"multinomial", Multinomial},
    {"poisson", OfProbabilities},
    {"randint", Randint},
    {"randperm", Randperm},
    {"standard_gamma", OfProbabilities},
    {"top_p_sampling", TopP},
    {"uniform_random_batch_size_like", UniformForBatch},
    {"uniform_random_inplace", Unary},
};

}  // namespace
}  // namespace scull::testing
