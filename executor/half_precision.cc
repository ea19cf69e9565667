#include "executor/half_precision.h"

#include <algorithm>

#include "framework/checked_op.h"
#include "framework/compose.h"
#include "framework/graph/rewriter.h"
#include "framework/halves.h"
#include "framework/messages.h"
#include "framework/registry.h"
#include "framework/tensor_array.h"

namespace scull::internal {
namespace {

constexpr DType kNotHalf = DType::kUnknown;

// What the op's attributes say that its result is, if they do.
DType StatedDType(const Node& node) {
  for (int i = 0; const AttrInfo& attr : node.info->attrs) {
    const std::vector<int64_t>& codes = node.attrs[i++]->ints;
    if ((attr.name == "dtype" || attr.name == "out_dtype") && codes.size() == 1 &&
        std::in_range<int8_t>(codes[0]))
      return static_cast<DType>(codes[0]);
  }
  return DType::kUnknown;
}

bool CanRunIn(const Node& node, DType half) {
  const auto takes_it = [&](const KernelInfo* kernel) { return kernel->functions.contains(half); };
  return node.body || node.info->Is(kMovesOnly) || node.Is("cast") || node.Is("view_dtype") ||
         std::ranges::any_of(FindKernels(node.type(), Device::kCpu), takes_it);
}

Tensor Widened(const Tensor& halves) {
  if (halves.type().is_array) return EmptyArray(DType::kFloat32);
  Tensor floats = Tensor::Uninitialized({DType::kFloat32, halves.shape(), halves.lod()});
  ConvertHalves(halves.To(Device::kCpu), floats, 0, floats.size());
  return floats;
}

// For the casts that stand for none of the program's ops.
const Origin& OwnCast() {
  static const Origin origin{"cast"};
  return origin;
}

}  // namespace

HalfPrecision::HalfPrecision(Graph& graph) : graph_(graph), stated_(graph.value_count(), kNotHalf) {
  const auto state = [&](Value value, DType dtype) {
    if (value && IsHalf(dtype)) stated_[value->id] = dtype;
  };
  for (size_t id = 0; id < graph.value_count(); ++id) state(graph.value(id), graph.value(id).dtype());
  ForEachNode(graph.root(), [&](const Node& node) {
    if (!node.outputs.all().empty()) state(node.result(), StatedDType(node));
  });
  if (std::ranges::none_of(stated_, IsHalf)) return;
  halves_ = stated_;
  Follow(graph.root());
  ForEachNode(graph.root(), [&](const Node& node) {
    const DType half = FindHalfInput(node);
    is_widened_ |= IsHalf(half) && !CanRunIn(node, half);
  });
  if (is_widened_) Widen();
}

DType HalfPrecision::HalfOf(Value value) const {
  return value && value->id < halves_.size() ? halves_[value->id] : kNotHalf;
}

// Among those that a result may take its dtype from.
DType HalfPrecision::FindHalfInput(const Node& node) const {
  for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
    if (slot > 0 && !node.info->inputs[slot].CarriesGradient()) continue;
    for (const Value input : node.inputs[slot]) {
      if (IsHalf(HalfOf(input))) return HalfOf(input);
    }
  }
  return kNotHalf;
}

// Until the types are inferred, this also marks what is no float at all, such as a comparison of halves.
void HalfPrecision::Mark(Value value, DType half) {
  if (!value || IsHalf(stated_[value->id])) return;
  halves_[value->id] = !value.type().known() || value.dtype() == DType::kFloat32 ? half : kNotHalf;
}

void HalfPrecision::Follow(Region& region) {
  for (const Node& node : region.nodes) {
    if (!node.body) {
      const DType half = StatedDType(node) == DType::kUnknown ? FindHalfInput(node) : kNotHalf;
      for (const Value output : node.outputs.all()) Mark(output, half);
      continue;
    }
    for (size_t i = 0; i < node.body->parameters.size(); ++i)
      Mark(node.body->parameters[i], HalfOf(node.inputs[1][i]));
    Follow(*node.body);
    for (size_t i = 0; i < node.outputs[0].size(); ++i)
      Mark(node.outputs[0][i], HalfOf(node.body->results()[i]));
  }
}

void HalfPrecision::Widen() {
  for (size_t id = 0; id < graph_.value_count(); ++id) {
    const Value value = graph_.value(id);
    if (!IsHalf(value.dtype())) continue;
    value->type.dtype = DType::kFloat32;
    if (value->constant) *value->constant = Widened(*value->constant);
  }
  ForEachNode(graph_.root(), [&](Node& node) {
    const DType stated = StatedDType(node);
    SCULL_CHECK(!node.Is("view_dtype") || !(IsHalf(stated) || IsHalf(FindHalfInput(node))),
                "{}: the bytes of halves cannot be viewed in a program that computes with them", node.origin);
    if (!IsHalf(stated)) return;
    const char* name = Declares(node.info->attrs, "out_dtype") ? "out_dtype" : "dtype";
    node.attrs = CheckAttrs(*node.info, {{name, static_cast<int>(DType::kFloat32)}}, node.attrs);
  });
}

void HalfPrecision::AddCasts(std::span<const DType> declared_fetches) {
  if (!is_widened_) return;
  Follow(graph_.root());
  Node& yield = graph_.root().yield();
  for (size_t i = 0; i < declared_fetches.size(); ++i) {
    const Value fetch = graph_.root().results()[i];
    const DType dtype = fetch.type().known() ? HalfOf(fetch) : declared_fetches[i];
    if (!IsHalf(dtype) || fetch.type().is_array) continue;
    Rewriter rewriter(yield);
    rewriter.Blame(OwnCast());
    const Value narrowed = Cast(fetch, dtype);
    narrowed->stands_for = fetch;
    graph_.SetInput(yield, i, narrowed);
  }
  CastFeeds();
  RoundResults();
}

void HalfPrecision::CastFeeds() {
  for (Value& feed : graph_.root().parameters) {
    if (!IsHalf(HalfOf(feed))) continue;
    const Value wide = std::exchange(feed, graph_.NewValue({HalfOf(feed), feed.shape(), feed.type().lod}));
    feed->stands_for = wide;
    Rewriter rewriter(graph_.root().yield(), graph_.root().nodes.front());
    rewriter.Blame(OwnCast());
    graph_.Replace(wide, Cast(feed, DType::kFloat32));
  }
}

// A cast from half to float32 goes away.
void HalfPrecision::RoundResults() {
  ForEachNode(graph_.root(), [&](Node& node) {
    const bool is_cast = node.Is("cast") && StatedDType(node) == DType::kFloat32;
    if (!is_cast && !(node.type().starts_with("fill_") && IsHalf(HalfOf(node.result())))) return;
    Rewriter op(node);
    const DType half = HalfOf(node.result());
    const Value exact = is_cast ? Cast(op["X"], DType::kFloat32) : op.Repeat().result();
    op.Set(node.info->outputs[0].name, IsHalf(half) ? Cast(Cast(exact, half), DType::kFloat32) : exact);
    op.Commit();
  });
}

void HalfPrecision::Redeclare(Block& block) {
  if (!is_widened_) return;
  Follow(graph_.root());
  for (size_t id = 0; id < halves_.size(); ++id) {
    const auto var = block.vars.find(UniqueName(graph_.value(id)));
    if (IsHalf(halves_[id]) && var != block.vars.end() && var->second.type.dtype == DType::kFloat32)
      var->second.type.dtype = halves_[id];
  }
}

}  // namespace scull::internal
