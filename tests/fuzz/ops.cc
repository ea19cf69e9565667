#include <array>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <limits>

#include "framework/elements.h"
#include "framework/registry.h"
#include "scull/session.h"
#include "tests/fuzz/targets.h"
#include "tests/support/op_cases.h"

namespace scull::testing {
namespace {

constexpr auto kExtremeIntegers =
    std::to_array<int64_t>({0, 1, -1, 2, -2, 3, 7, -9, 1000, -1000, 1 << 20, INT32_MAX, INT32_MIN,
                            int64_t{1} << 32, int64_t{1} << 62, INT64_MAX, INT64_MIN});
constexpr auto kExtremeReals = std::to_array<double>(
    {0, 1, -1, 0.5, 1e-30, 1e6, 1e30, -1e30, HUGE_VAL, -HUGE_VAL, std::numeric_limits<double>::quiet_NaN()});
constexpr auto kDTypes = std::to_array({DType::kBool, DType::kInt8, DType::kInt32, DType::kInt64,
                                        DType::kFloat16, DType::kFloat32, DType::kFloat64});

// Each byte of the input is one choice. After the last, all choices are 0.
class Choices {
 public:
  explicit Choices(std::string_view input) : rest_(input) {}

  bool are_left() const { return !rest_.empty(); }
  size_t Below(size_t count) {
    if (rest_.empty()) return 0;
    const auto byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    return byte % count;
  }
  template <typename Range>
  auto& From(Range& range) {
    return *std::next(range.begin(), Below(range.size()));
  }

 private:
  std::string_view rest_;
};

Attribute::Element ExtremeElement(AttrType type, Choices& choices) {
  const bool is_real = type == AttrType::kFloat || type == AttrType::kFloats || type == AttrType::kDouble ||
                       type == AttrType::kDoubles;
  return is_real ? Attribute::Element(choices.From(kExtremeReals)) : choices.From(kExtremeIntegers);
}

void ChangeAttribute(OpCase& call, Choices& choices) {
  const std::vector<internal::AttrInfo>& attrs = internal::GetOp(call.type).attrs;
  if (attrs.empty()) return;
  const internal::AttrInfo& attr = choices.From(attrs);
  if (attr.type == AttrType::kString || attr.type == AttrType::kStrings) return;
  const auto given = call.attrs.find(attr.name);
  const std::optional<Attribute> old = given == call.attrs.end() ? attr.default_value : given->second;
  std::vector<Attribute::Element> elements;
  if (old) elements.assign(old->elements().begin(), old->elements().end());
  if (IsList(attr.type) && choices.Below(4) == 0) elements.resize(choices.Below(12), int64_t{1});
  if (!elements.empty()) choices.From(elements) = ExtremeElement(attr.type, choices);
  call.attrs.insert_or_assign(attr.name, Attribute(attr.type, elements));
}

TensorType ChangedType(TensorType type, Choices& choices, Draw& draw) {
  const bool had_lod = !type.lod.empty();
  const int rank = type.shape.rank();
  switch (choices.Below(6)) {
    case 0: type.dtype = choices.From(kDTypes); break;
    case 1:
      type.shape = rank > 0 && choices.Below(2) == 0 ? type.shape.Slice(1, rank) : type.shape.Append(1);
      break;
    case 2:
      return {type.dtype, type.shape,
              had_lod || rank == 0 || type.shape[0] > 1000 ? Lod() : draw.Sequences(type.shape[0])};
    default:
      if (rank > 0) type.shape[static_cast<int>(choices.Below(rank))] = choices.From(kExtremeIntegers);
  }
  const bool has_rows = type.shape.rank() > 0 && type.shape[0] >= 0;
  type.lod = had_lod && has_rows ? Lod{{0, type.shape[0] / 2, type.shape[0]}} : Lod();
  return type;
}

void ChangeInput(OpCase& call, Choices& choices, Draw& draw) {
  if (call.inputs.empty()) return;
  std::vector<Tensor>& slot = choices.From(call.inputs).second;
  if (slot.empty()) return;
  Tensor& tensor = choices.From(slot);
  if (tensor.size() == 0 || choices.Below(2) == 0) {
    const TensorType type = ChangedType(tensor.type(), choices, draw);
    tensor = type.shape.Count() > 10'000 ? Tensor::Zeros(type) : draw.Values(type, 0, 2);
    return;
  }
  const Number value =
      IsFloat(tensor.dtype()) ? Number{choices.From(kExtremeReals)} : choices.From(kExtremeIntegers);
  StoreNumber(value, tensor.dtype(), tensor.bytes() + choices.Below(tensor.size()) * SizeOf(tensor.dtype()));
}

}  // namespace

void FuzzOps(std::string_view input) {
  static const std::vector<std::string> types = OpsWithCases();
  Choices choices(input);
  const size_t high = choices.Below(4);
  const std::string& type = types[(256 * high + choices.Below(256)) % types.size()];
  Draw draw(choices.Below(256));
  const size_t manner = choices.Below(8);
  OpCase call = DrawCase(type, draw, {DType::kFloat32, 200, /*other_dtypes=*/(manner & 1) != 0});
  while (choices.are_left())
    choices.Below(2) == 0 ? ChangeAttribute(call, choices) : ChangeInput(call, choices, draw);
  if (std::getenv("SCULL_FUZZ_VERBOSE") != nullptr) std::cerr << ToString(call) << '\n';

  // Stored inputs are what the passes fold and pack.
  std::vector<std::string> stored;
  for (const auto& [slot, tensors] : call.inputs) {
    if ((manner & 2) != 0 && slot != "X" && slot != "Input") stored.push_back(slot);
  }
  Trial trial = MakeTrial(call, stored);
  if ((manner & 4) != 0 && !trial.differentiable.empty()) trial = WithGradients(trial, {"out"}, draw);
  Session(Plan(trial.model)).Run(trial.feeds);
}

}  // namespace scull::testing
