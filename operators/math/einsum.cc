// einsum, as diagonals, sums and transpositions around one matrix product.
#include <map>

#include "framework/compose.h"
#include "operators/complex_dtypes.h"
#include "operators/math/equation.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

bool Has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

// -1 if it is absent.
int64_t Find(std::string_view labels, char label) { return static_cast<int64_t>(labels.find(label)); }

std::string Among(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return !Has(others, label); });
  return labels;
}

std::string Without(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return Has(others, label); });
  return labels;
}

void InferEinsum(ShapeContext& ctx) {
  const auto operands = ctx.Inputs("Operands");
  std::vector<int> ranks;
  for (const Tensor* operand : operands) ranks.push_back(operand->rank());
  const Equation equation = Equation::Parse(ctx.String("equation"), ranks.size()).ForRanks(ranks);
  const DType dtype = operands[0]->dtype();
  SCULL_CHECK(operands.back()->dtype() == dtype, "the operands must have one dtype, but are {} and {}", dtype,
              operands.back()->dtype());
  SCULL_CHECK(IsFloat(PartOf(dtype)), "the operands must be floats or complex, but are {}", dtype);
  std::map<char, int64_t> sizes;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Shape& shape = operands[i]->shape();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const char label = equation.operands[i][axis];
      const std::string name = label <= '9' ? "an axis of the ellipsis" : std::string(1, label);
      const int64_t size = shape[axis];
      const int64_t first = shape[static_cast<int>(equation.operands[i].find(label))];
      int64_t& common = sizes.try_emplace(label, size).first->second;
      SCULL_CHECK(Agree(size, first), "{} has the sizes {} and {} in one operand", name, first, size);
      SCULL_CHECK(Agree(size, common) || size == 1 || common == 1,
                  "{} has the sizes {} and {}, which do not broadcast", name, common, size);
      if (common == 1 || (common == kUnknownSize && size != 1)) common = size;
    }
  }
  Shape result;
  for (const char label : equation.result) result.Append(sizes.at(label));
  ctx.SetOutput("Out", {dtype, result});
}

// A tensor with a label for each axis.
struct Term {
  int64_t AxisOf(char label) const { return Find(labels, label); }
  Value Size(char label) const { return SizeOf(value, AxisOf(label)); }

  Value value;
  std::string labels;
};

Value Arranged(const Term& term, const std::string& labels) {
  if (labels == term.labels) return term.value;
  Axes order;
  for (const char label : labels) order.push_back(term.AxisOf(label));
  return Transpose(term.value, order);
}

// Makes one axis of `count`, which may be none.
Value Merged(Value x, size_t first, size_t count) {
  const auto start = static_cast<int64_t>(first);
  if (count <= 1) return count == 0 ? Unsqueeze(x, {start}) : x;
  return Apply("flatten_contiguous_range", x,
               {{"start_axis", start}, {"stop_axis", start + static_cast<int64_t>(count) - 1}});
}

// In a flattened square, the diagonal's elements lie a side and one apart.
Term TakeDiagonals(Builder& b, Term term) {
  for (const char label : std::string(term.labels)) {
    if (std::ranges::count(term.labels, label) == 1) continue;
    Axes order{term.AxisOf(label), static_cast<int64_t>(term.labels.rfind(label))};
    std::string labels(1, label);
    for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
      if (axis == order[0] || axis == order[1]) continue;
      order.push_back(axis);
      labels += term.labels[axis];
    }
    const Value flat = Merged(Transpose(term.value, order), 0, 2);
    term = {b.Call("strided_slice", {{"Input", flat}, {"StridesTensor", term.Size(label) + 1}},
                   {{"axes", Axes{0}}, {"starts", Axes{0}}, {"ends", Axes{INT32_MAX}}}),
            labels};
  }
  return term;
}

Term SumAllBut(const Term& term, const std::string& kept) {
  Axes axes;
  for (const char label : Without(term.labels, kept)) axes.push_back(term.AxisOf(label));
  if (axes.empty()) return term;
  return {IsComplex(term.value.dtype()) ? Apply("as_complex", Sum(Apply("as_real", term.value), axes))
                                        : Sum(term.value, axes),
          Among(term.labels, kept)};
}

// With axes of size 1 for the labels that it lacks.
Value Aligned(const Term& term, const std::string& labels) {
  Axes missing;
  for (const char label : Without(labels, term.labels)) missing.push_back(Find(labels, label));
  const Value x = Arranged(term, Among(labels, term.labels));
  return missing.empty() ? x : Unsqueeze(x, missing);
}

// A matrix product does not broadcast along the axes that it sums over. This costs a copy, unless the plan
// knows that none of them has size 1.
Term Stretched(Builder& b, const Term& term, const Term& other, const std::string& summed) {
  const auto may_stretch = [&](char label) {
    return !term.value.type().known() || Agree(term.value.shape()[static_cast<int>(term.AxisOf(label))], 1);
  };
  if (std::ranges::none_of(summed, may_stretch)) return term;
  std::vector<Value> sizes;
  for (const char label : term.labels) {
    const Value own = term.Size(label);
    sizes.push_back(Has(summed, label) ? Where(Apply("equal", own, Sizes(b, {1})), other.Size(label), own)
                                       : own);
  }
  return {Expand(term.value, Concat(sizes)), term.labels};
}

struct Matrices {
  Value stack;
  bool is_transposed;
};

Matrices AsMatrices(const Term& term, const std::string& batch, std::string rows, std::string columns) {
  const bool is_transposed = term.labels == batch + columns + rows && !rows.empty() && !columns.empty();
  if (is_transposed) std::swap(rows, columns);
  const Value flat_rows = Merged(Arranged(term, batch + rows + columns), batch.size(), rows.size());
  return {Merged(flat_rows, batch.size() + 1, columns.size()), is_transposed};
}

// No label repeats in a term, and each is the other's or the result's too.
Term Contract(Builder& b, const Term& x, const Term& y, const std::string& result) {
  const std::string summed = Without(x.labels, result);
  if (summed.empty()) return {Aligned(x, result) * Aligned(y, result), result};
  const std::string batch = Among(Among(result, x.labels), y.labels);
  const std::string rows = Without(x.labels, y.labels);
  const std::string columns = Without(y.labels, x.labels);
  const Matrices left = AsMatrices(Stretched(b, x, y, summed), batch, rows, summed);
  const Matrices right = AsMatrices(Stretched(b, y, x, summed), batch, summed, columns);
  Term product{Apply("matmul_v2", left.stack, right.stack,
                     {{"trans_x", left.is_transposed}, {"trans_y", right.is_transposed}}),
               batch + rows + columns};
  if (rows.size() == 1 && columns.size() == 1) return product;
  std::vector<Value> sizes;
  for (const char label : product.labels)
    sizes.push_back((Has(batch, label) ? product : Has(rows, label) ? x : y).Size(label));
  product.value = sizes.empty() ? Reshape(product.value, Axes()) : Reshape(product.value, Concat(sizes));
  return product;
}

Value Evaluate(Builder& b, const Equation& equation, const std::vector<Value>& operands) {
  std::vector<Term> terms;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::string kept = equation.result + (operands.size() == 2 ? equation.operands[1 - i] : "");
    terms.push_back(SumAllBut(TakeDiagonals(b, {operands[i], equation.operands[i]}), kept));
  }
  const Term result = terms.size() == 1 ? terms[0] : Contract(b, terms[0], terms[1], equation.result);
  return Arranged(result, equation.result);
}

Value From(Builder& b, Value vector, Value start) {
  return b.Call("slice", {{"Input", vector}, {"StartsTensor", start}},
                {{"axes", Axes{0}}, {"ends", Axes{INT32_MAX}}});
}

// Each ellipsis is filled up with axes of size 1, to as many as there is room for. The result sheds those
// that all operands got.
Value EvaluateAtUnknownRank(Builder& b, const Equation& equation, std::vector<Value> operands) {
  int64_t room = Shape::kMaxRank - std::ssize(equation.result);
  for (const std::string& labels : equation.operands)
    room = std::min(room, Shape::kMaxRank - std::ssize(labels));
  SCULL_CHECK(room >= 0, "the equation has too many labels for operands of unknown rank");
  std::vector<int> ranks;
  Value spare = Sizes(b, {room});
  for (size_t i = 0; i < operands.size(); ++i) {
    const int64_t dots = Find(equation.operands[i], Equation::kEllipsis);
    ranks.push_back(static_cast<int>(std::ssize(equation.operands[i]) + (dots < 0 ? 0 : room - 1)));
    if (dots < 0) continue;
    const Value sizes = ShapeOf(operands[i]);
    const Value ones = From(b, Sizes(b, Axes(ranks[i], 1)), ShapeOf(sizes));
    operands[i] =
        Reshape(operands[i], Concat({Slice(sizes, 0, 0, dots), ones, Slice(sizes, 0, dots, INT32_MAX)}));
    const Value added = ShapeOf(ones);
    spare =
        Where(Apply("less_than", added, spare), added, spare);  // On CUDA, elementwise_min takes only floats.
  }
  const Value result = Evaluate(b, equation.ForRanks(ranks), operands);
  const int64_t dots = Find(equation.result, Equation::kEllipsis);
  if (dots < 0) return result;
  const Value sizes = ShapeOf(result);
  return Reshape(result,
                 Concat({Slice(sizes, 0, 0, dots), From(b, sizes, spare + static_cast<double>(dots))}));
}

void LowerEinsum(Builder& b) {
  const std::vector<Value> operands = b.Inputs("Operands");
  const Equation equation = Equation::Parse(b.String("equation"), operands.size());
  std::vector<int> ranks;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool is_known = operands[i].type().known();
    if (!is_known && Has(equation.operands[i], Equation::kEllipsis))
      return b.Set("Out", EvaluateAtUnknownRank(b, equation, operands));
    ranks.push_back(is_known ? operands[i].rank() : static_cast<int>(equation.operands[i].size()));
  }
  const Value result = Evaluate(b, equation.ForRanks(ranks), operands);
  b.Set("Out", result == operands[0] ? Apply("assign", result) : result);
}

SCULL_REGISTER_OP(einsum)
    .Doc(
        "Sums of products of one or two operands, by an equation such as 'bij,bjk->bik' that has a letter "
        "for "
        "each axis. A letter that repeats in an operand takes the diagonal, and one that the result lacks is "
        "summed over. Sizes of 1 broadcast between the operands, and '...' stands for any number of axes. "
        "Without '->', the result has the ellipsis and then the letters that occur once, in order. "
        "InnerCache "
        "and XShape are not computed.")
    .Input("Operands", kList)
    .Output("Out")
    .Output("InnerCache", kList | kOptional | kNoGradient)
    .Output("XShape", kList | kOptional | kNoGradient)
    .RequiredAttr("equation", AttrType::kString)
    .InferShape(InferEinsum)
    .LowersTo(LowerEinsum)
    .InPir();

}  // namespace
}  // namespace scull::operators
