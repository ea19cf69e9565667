#pragma once

#include "scull/grad_context.h"

// For grad makers that write out a formula. Each function appends one op, and returns a temporary unless it
// is given the result's name.
namespace scull::operators {

using Names = GradContext::Names;

inline Names Term(GradContext& ctx, const std::string& type, SlotMap inputs, AttributeMap attrs,
                  Names out = {}) {
  if (out.empty()) out = ctx.Temporary();
  ctx.Append(type, std::move(inputs), {{"Out", out}}, std::move(attrs));
  return out;
}

inline Names Product(GradContext& ctx, const Names& x, const Names& y, Names out = {}) {
  return Term(ctx, "elementwise_mul", {{"X", x}, {"Y", y}}, {{"axis", -1}}, std::move(out));
}

inline Names Difference(GradContext& ctx, const Names& x, const Names& y, Names out = {}) {
  return Term(ctx, "elementwise_sub", {{"X", x}, {"Y", y}}, {{"axis", -1}}, std::move(out));
}

inline Names Affine(GradContext& ctx, const Names& x, float scale, float bias = 0) {
  return Term(ctx, "scale", {{"X", x}}, {{"scale", scale}, {"bias", bias}});
}

}  // namespace scull::operators
