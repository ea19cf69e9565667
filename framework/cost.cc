#include "framework/cost.h"

namespace scull::internal {
namespace {

constexpr auto kOnlyMove = std::to_array<std::string_view>(
    {"assign", "concat",  "expand",    "fill",     "flatten",   "gather",  "lookup_table", "nearest_interp",
     "pad",    "reshape", "select",    "shape",    "shuffle",   "slice",   "split",        "squeeze",
     "stack",  "tile",    "transpose", "transfer", "unsqueeze", "unstack", "lod_reset"});

double Elements(const Tensor& tensor) { return static_cast<double>(tensor.size()); }

// How often each weight is used: once for each pixel, row or step.
double CountPositions(const Tensor& tensor, int64_t channels) {
  return Elements(tensor) / static_cast<double>(std::max<int64_t>(channels, 1));
}

// `weights` multiply each row of `rows`, whose last axis is its channels.
double TermsOfRows(const Tensor& rows, std::span<const Tensor* const> weights) {
  double terms = 0;
  for (const Tensor* matrix : weights) terms += matrix->rank() == 2 ? Elements(*matrix) : 0;
  return terms * CountPositions(rows, rows.shape().back());
}

// Zero for an op that is no product.
double CountTerms(std::string_view type, const OpContext& ctx, const Tensor& result) {
  if (type.ends_with("_grad")) return 0;
  if (type.find("conv2d") != std::string_view::npos) {
    const Tensor& filter = ctx.Input("Filter");
    return CountPositions(type.ends_with("transpose") ? ctx.Input("Input") : result, filter.shape()[0]) *
           Elements(filter);
  }
  if (type == "sequence_conv") return TermsOfRows(result, ctx.Inputs("Filter"));
  if (type == "linear") return CountPositions(result, result.shape().back()) * Elements(ctx.Input("Y"));
  if (type == "rnn") return TermsOfRows(ctx.Input("Input"), ctx.Inputs("WeightList"));
  if (type == "lstm" || type == "gru") return TermsOfRows(ctx.Input("Input"), ctx.Inputs("Weight"));
  if (type != "mul" && type != "bmm" && !type.starts_with("matmul")) return 0;
  const Shape& x = ctx.Input("X").shape();
  const bool is_transposed =
      (type == "matmul" && ctx.Bool("transpose_X")) || (type == "matmul_v2" && ctx.Bool("trans_x"));
  const int64_t depth = type == "mul" ? x.Count(static_cast<int>(ctx.Int("x_num_col_dims")), x.rank())
                                      : x[x.rank() - (is_transposed && x.rank() > 1 ? 2 : 1)];
  return Elements(result) * static_cast<double>(depth);
}

}  // namespace

std::optional<Cost> EstimateCost(BoundOp& op) {
  std::string_view type = op.info().type;
  if (IsPrivateOp(type)) type.remove_prefix(kPrivatePrefix.size());
  std::vector<const Tensor*> tensors;
  for (const BoundSlot& slot : op.outputs())
    std::ranges::copy_if(slot.tensors, std::back_inserter(tensors),
                         [](const Tensor* t) { return t != nullptr; });
  if (tensors.empty()) return Cost();
  for (size_t slot = 0; slot < op.inputs().size(); ++slot) {
    const SlotInfo& info = op.info().inputs[slot];
    // A lookup reads only as much of its table as it writes.
    const bool is_table = type.starts_with("lookup_table") && info.name == "W";
    if (info.Has(kNoNeedBuffer) || is_table) continue;
    tensors.insert(tensors.end(), op.inputs()[slot].tensors.begin(), op.inputs()[slot].tensors.end());
  }

  const Tensor& result = *tensors[0];
  const bool only_moves = std::ranges::any_of(kOnlyMove, [&](auto name) { return type.starts_with(name); });
  Cost cost;
  for (const Tensor* tensor : tensors) {
    if (!only_moves && (!tensor->type().known() || tensor->size() < 0)) return std::nullopt;
    cost.bytes += static_cast<double>(tensor->byte_size());
    if (!only_moves && IsFloat(tensor->dtype())) cost.flops = std::max(cost.flops, Elements(*tensor));
  }
  if (const double terms = only_moves ? 0 : CountTerms(type, OpContext(op), result); terms > 0)
    cost.flops = 2 * terms;
  return cost;
}

}  // namespace scull::internal
