#include "formats/op_versions.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "formats/expand.h"
#include "framework/compose.h"
#include "framework/limits.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

constexpr PaddleVersion kPaddle2 = 2'000'000;
constexpr PaddleVersion kPaddle3 = 3'000'000;
constexpr PaddleVersion kHalvesToEven = 3'001'000;
constexpr PaddleVersion kShrinkKeepsThreshold = 3'002'000;
constexpr PaddleVersion kOneSampleIsCentred = 3'003'000;

// Nothing if the attribute is missing or is no number. Checking the op reports the latter.
std::optional<double> NumberOf(const Op& op, std::string_view name) {
  const auto found = op.attrs.find(name);
  if (found == op.attrs.end() || IsList(found->second.type())) return std::nullopt;
  const Attribute::Element& element = found->second.elements()[0];
  if (const auto* integer = std::get_if<int64_t>(&element)) return static_cast<double>(*integer);
  const auto* real = std::get_if<double>(&element);
  return real == nullptr ? std::nullopt : std::optional(*real);
}

// Paddle 2.6 and 3.0 round halves away from zero.
Value RoundToEven(Value x) {
  const Value away = Apply("round", x);
  return Where(Apply("equal", Apply("abs", x - away), FullLike(x, 0.5)), Apply("round", x * 0.5) * 2, away);
}

Value Round(Value x, int decimals, bool halves_to_even) {
  constexpr int kExactInFloat32 = 10;
  if (x.type().known() && !IsFloat(x.dtype())) return x;
  const auto round = [&](Value value) { return halves_to_even ? RoundToEven(value) : Apply("round", value); };
  if (decimals == 0) return round(x);
  Value power = FullLike(x, 1);
  for (int left = std::abs(decimals); left > 0; left -= kExactInFloat32)
    power = power * std::pow(10, std::min(left, kExactInFloat32));
  return decimals > 0 ? round(x * power) / power : round(x / power) * power;
}

double TakeNumber(Op& op, const std::string& name, double otherwise) {
  const std::optional<double> number = NumberOf(op, name);
  if (number) op.attrs.erase(name);
  return number.value_or(otherwise);
}

bool Holds(const Op& op, const char* name, const Attribute& value) {
  return op.attrs.contains(name) && op.attrs.at(name) == value;
}

// The attributes that give the sides of an interpolation's result, if it counts from the pixels' centres.
std::vector<const char*> FindCentredSides(const Op& op) {
  const bool has_scale = op.attrs.contains("scale") && !op.attrs.at("scale").elements().empty();
  if (has_scale || NumberOf(op, "align_mode") != 0 || !Holds(op, "align_corners", false)) return {};
  if (op.type == "linear_interp_v2") return {"out_w"};
  return {"out_d", "out_h", "out_w"};
}

bool HasOnlyX(const Op& op) {
  return std::ranges::all_of(op.inputs,
                             [](const auto& slot) { return slot.first == "X" || slot.second.empty(); });
}

// Paddle 2.6 takes a lone sample from the start of its axis. The second of three lies in the centre.
Value CentreLoneSamples(Builder& b, const std::vector<const char*>& sides) {
  AttributeMap tripled;
  for (const char* side : sides) tripled.emplace(side, b.Int(side) == 1 ? 3 : b.Int(side));
  Value samples = b.CallAlike(b.type(), {}, tripled);
  for (int axis = b.String("data_layout").ends_with('C') ? 1 : 2; const char* side : sides) {
    if (b.Int(side) == 1) samples = Slice(samples, axis, 1, 2);
    ++axis;
  }
  return samples;
}

// Sides that tensors or a scale give cannot be respelled, so an attribute tells.
bool MayComputeLoneSamples(const Op& op) {
  if (op.type != "linear_interp_v2" && op.type != "trilinear_interp_v2") return false;
  if (NumberOf(op, "align_mode") != 0 || !Holds(op, "align_corners", false)) return false;
  return FindCentredSides(op).empty() || !HasOnlyX(op);
}

using Formula = std::function<Value(Builder&)>;

// What the op means, if Paddle 2.6 would take it for something else. It loses the attributes that 2.6 lacks.
Formula TakeFormula(Op& op, PaddleVersion writer) {
  const bool is_paddle1 = writer != kUnstamped && writer < kPaddle2;
  const double decimals = NumberOf(op, "decimals").value_or(NAN);  // Only Paddle 3 writes it.
  if (op.type == "round" && decimals == std::trunc(decimals) &&
      std::abs(decimals) <= std::numeric_limits<double>::max_exponent10) {
    op.attrs.erase("decimals");
    return [=](Builder& b) {
      return Round(b["X"], static_cast<int>(decimals), writer == kUnstamped || writer >= kHalvesToEven);
    };
  }
  if (op.type == "thresholded_relu" && NumberOf(op, "value").value_or(0) != 0) {
    return [value = TakeNumber(op, "value", 0)](Builder& b) {
      return Where(Apply("less_equal", b["X"], FullLike(b["X"], b.Float("threshold"))),
                   FullLike(b["X"], value), b["X"]);
    };
  }
  if (op.type == "hard_shrink" && writer >= kShrinkKeepsThreshold) {
    return [](Builder& b) {
      return Where(Apply("less_than", Apply("abs", b["X"]), FullLike(b["X"], b.Float("threshold"))),
                   FullLike(b["X"], 0), b["X"]);
    };
  }
  // Its two sides overlapped, and were added up.
  if (op.type == "hard_shrink" && is_paddle1 && NumberOf(op, "threshold").value_or(0) < 0)
    return [](Builder& b) {
      return b.CallAlike("thresholded_relu") - b.CallAlike("thresholded_relu", {{"X", -b["X"]}});
    };
  if (op.type == "leaky_relu" && is_paddle1 && NumberOf(op, "alpha").value_or(0) > 1)
    return [](Builder& b) { return Apply("elementwise_max", b["X"], b["X"] * b.Float("alpha")); };
  const std::vector<const char*> sides =
      op.type.ends_with("_interp_v2") ? FindCentredSides(op) : std::vector<const char*>();
  if (writer >= kOneSampleIsCentred &&
      std::ranges::any_of(sides, [&](const char* side) { return NumberOf(op, side) == 1; }))
    return [=](Builder& b) { return CentreLoneSamples(b, sides); };
  return nullptr;
}

// The ops that stand for this one. None if it stays, as it does if it is faulty: checking it will tell.
std::vector<Op> RespellFunction(const Op& written, PaddleVersion writer, const Program& program, Block& block,
                                size_t& count) {
  constexpr auto kChanged = std::to_array<std::string_view>(
      {"round", "thresholded_relu", "hard_shrink", "leaky_relu", "linear_interp_v2", "trilinear_interp_v2"});
  if (std::ranges::count(kChanged, written.type) == 0 || !HasOnlyX(written)) return {};
  Op op = written;
  const Formula formula = TakeFormula(op, writer);
  const auto type_of = [&](const std::string& name) {
    const auto& vars = block.vars.contains(name) ? block.vars : program.blocks[0].vars;
    return vars.contains(name) ? vars.at(name).type : TensorType();
  };
  const auto declare = [&](const TensorType& type) {
    std::string name = Format("{}.tmp_{}", op.outputs.at("Out")[0], count++);
    while (std::ranges::any_of(program.blocks, [&](const Block& any) { return any.vars.contains(name); }))
      name += '_';
    block.vars[name].type = type;
    return name;
  };
  try {
    if (formula) return ExpandOp(op, [&](Builder& b) { b.Set("Out", formula(b)); }, {type_of, declare});
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error&) {
    return {};
  }
  return {};
}

// Paddle 3 goes by qmax, whatever bit_length says.
void RespellLevels(Op& op) {
  const double most = NumberOf(op, "qmax").value_or(0);
  if (!(most >= 1 && most <= INT32_MAX) || NumberOf(op, "qmin") != -most - 1) return;
  const auto levels = static_cast<uint64_t>(most) + 1;
  if (!std::has_single_bit(levels)) return;
  op.attrs.insert_or_assign("bit_length", static_cast<int>(std::bit_width(levels)));
  if (most == INT8_MAX) return;
  op.attrs.erase("qmin");
  op.attrs.erase("qmax");
}

// Going backwards, Paddle 2.6 reaches index 0 only with an end of -1, which to Paddle 3 is the last index.
// Computed bounds cannot be respelled, so an attribute tells. Returns whether the op has changed.
bool RespellBackwardEnds(Op& op) {
  const auto overrides = [](const auto& slot) {
    return !slot.second.empty() && (slot.first.starts_with("Ends") || slot.first.starts_with("Strides"));
  };
  if (std::ranges::any_of(op.inputs, overrides)) return op.attrs.emplace("numpy_ends", true).second;
  const auto ends = op.attrs.find("ends");
  const auto strides = op.attrs.find("strides");
  if (ends == op.attrs.end() || strides == op.attrs.end() || ends->second.type() != AttrType::kInts)
    return false;
  std::vector<Attribute::Element> bounds(ends->second.elements().begin(), ends->second.elements().end());
  for (size_t i = 0; i < std::min(bounds.size(), strides->second.elements().size()); ++i) {
    const auto* stride = std::get_if<int64_t>(&strides->second.elements()[i]);
    auto& end = std::get<int64_t>(bounds[i]);
    if (stride != nullptr && *stride < 0 && (end == -1 || end == INT32_MIN)) end = end == -1 ? INT32_MAX : -1;
  }
  const Attribute respelled(AttrType::kInts, std::move(bounds));
  return std::exchange(ends->second, respelled) != respelled;
}

// Paddle 3's a and b are bounds on the values. Without them, the bounds follow from the mean and std.
void RespellBounds(Op& op) {
  if (!NumberOf(op, "a") || !NumberOf(op, "b")) return;
  const std::vector bounds{static_cast<float>(TakeNumber(op, "a", 0)),
                           static_cast<float>(TakeNumber(op, "b", 0))};
  const double mean = NumberOf(op, "mean").value_or(0);
  const double reach = 2 * NumberOf(op, "std").value_or(1);
  if (bounds[0] != mean - reach || bounds[1] != mean + reach) op.attrs.emplace("bounds", bounds);
}

}  // namespace

bool RespellForVersion(Program& program, PaddleVersion writer) {
  bool needs_stamp = false;
  size_t temporaries = 0;
  for (Block& block : program.blocks) {
    std::vector<Op> ops;
    ops.reserve(block.ops.size());
    for (Op& op : block.ops) {
      if (op.type == "quantize_linear" || op.type == "dequantize_linear") RespellLevels(op);
      if (op.type == "truncated_gaussian_random") RespellBounds(op);
      if (op.type.starts_with("strided_slice") && writer >= kPaddle3) needs_stamp |= RespellBackwardEnds(op);
      const std::vector<Op> formula = RespellFunction(op, writer, program, block, temporaries);
      ops.insert(ops.end(), formula.begin(), formula.end());
      CheckLimit(ops.size(), kMostOps, "ops");
      if (!formula.empty()) continue;
      if (writer >= kOneSampleIsCentred && MayComputeLoneSamples(op))
        op.attrs.emplace("centre_lone_samples", true);
      ops.push_back(std::move(op));
    }
    block.ops = std::move(ops);
  }
  return needs_stamp;
}

}  // namespace scull::internal
