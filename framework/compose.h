#pragma once

#include "framework/elements.h"
#include "scull/builder.h"

// Words for lowerings and grad makers. Each adds ops to the builder that is open for its operands. None needs
// its operands' sizes, and only Cast their dtype.
namespace scull {

using Axes = std::vector<int64_t>;

Value Apply(std::string_view type, Value x, const AttributeMap& attrs = {});
Value Apply(std::string_view type, Value x, Value y,
            const AttributeMap& attrs = {});  // Of the slots X and Y.

Value Scalar(Builder& b, Number value, DType dtype);  // Of rank 0, with all its digits.
Value FullLike(Value x, double value);
Value Cast(Value x, DType dtype);
Value Where(Value condition, Value x, Value y);  // The three have one shape.
Value Sum(Value x, const Axes& axes, bool keeps_rank = false);
Value SumAs(Value x, Value like);  // Undoes broadcasting.
Value Slice(Value x, int64_t axis, int64_t start, int64_t end);

// Zeros like `like`, with `terms` added where take_along_axis would take from.
Value AddAlongAxis(Value like, Value indices, Value terms, int64_t axis);

Value Concat(const std::vector<Value>& parts, int64_t axis = 0);
Value Transpose(Value x, const Axes& order);
Value Unsqueeze(Value x, const Axes& axes);
Value Reshape(Value x, const std::vector<int64_t>& shape);  // With reshape2's 0 and -1.

// Sizes as int32 vectors, which a run computes only when its shapes change.
Value Sizes(Builder& b, const std::vector<int64_t>& sizes);
Value ShapeOf(Value x);
Value SizeOf(Value x, int64_t axis);  // Of shape [1].
Value Reshape(Value x, Value shape);
// Zeros like `like`, with x in the place that starts at `offsets`.
Value PadAs(Value x, Value like, Value offsets);
Value BroadcastShape(const std::vector<Value>& tensors);
Value Expand(Value x, Value shape);

}  // namespace scull
