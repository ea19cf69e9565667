#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scull/attribute.h"
#include "scull/tensor.h"

namespace scull {

namespace internal {
struct Node;
struct Origin;
struct ValueData;
}  // namespace internal

// A tensor that a program will compute. It is valid for as long as the Builder that gave it.
class Value {
 public:
  Value() = default;  // An absent input.
  explicit Value(internal::ValueData* data) : data_(data) {}

  explicit operator bool() const { return data_ != nullptr; }
  bool operator==(const Value&) const = default;

  // As at build time: sizes may be unknown, and so may the whole type.
  const TensorType& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return type().shape.rank(); }

  internal::ValueData* operator->() const { return data_; }

 private:
  internal::ValueData* data_ = nullptr;
};

// These add elementwise ops, which broadcast, or for a number a scale.
Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
Value operator-(Value a);
Value operator+(Value a, double b);
Value operator*(Value a, double b);

struct SlotValues {
  SlotValues(std::string_view name, std::vector<Value> list) : slot(name), values(std::move(list)) {}
  SlotValues(std::string_view name, Value value) : slot(name), values(value ? 1 : 0, value) {}

  std::string_view slot;
  std::vector<Value> values;
};

// Looks at one op, and adds others that stand for it or for its gradient. Each is checked, and its types are
// inferred, as it is added.
class Builder {
 public:
  using Arguments = std::vector<SlotValues>;

  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const std::string& type() const;
  Value operator[](std::string_view slot) const;  // An input, which may be absent.
  std::vector<Value> Inputs(std::string_view slot) const;
  size_t CountOutputs(std::string_view slot) const;

  // As the program wrote them, with defaults filled in. A tensor may override one: see OverriddenBy.
  const Attribute& Attr(std::string_view name) const;
  bool Bool(std::string_view name) const { return Int(name) != 0; }
  int64_t Int(std::string_view name) const;
  double Float(std::string_view name) const;
  const std::string& String(std::string_view name) const;
  std::vector<int64_t> Ints(std::string_view name) const;

  // Adds an op, and returns its first output. A lone value goes into its first slot.
  Value Call(std::string_view type, Value input, const AttributeMap& attrs = {});
  Value Call(std::string_view type, const Arguments& inputs, const AttributeMap& attrs = {});
  // Returns the named outputs, such as {"Out", "Indices"}. Name a list once for each of its tensors.
  std::vector<Value> CallFor(const std::vector<std::string_view>& outputs, std::string_view type,
                             const Arguments& inputs, const AttributeMap& attrs = {});
  // Like Call, but the new op takes every other input and attribute from this op, if that has its name.
  Value CallAlike(std::string_view type, const Arguments& inputs = {}, const AttributeMap& attrs = {});

  // Says what an output of this op is. Every output that the program reads must be set.
  void Set(std::string_view slot, Value value) { Set(slot, std::span(&value, 1)); }
  void Set(std::string_view slot, std::span<const Value> values);
  // For another spelling of an op: CallAlike, whose outputs are this op's. They are paired by their names,
  // and the two first ones in any case.
  void Become(std::string_view type, const Arguments& inputs = {}, const AttributeMap& attrs = {});

 protected:
  // New ops go before `place`.
  Builder(internal::Node& source, internal::Node& place);
  ~Builder();

  enum class Inherits : uint8_t { kNothing, kAttributes, kAll };
  // Null values in `outputs` are not wanted.
  internal::Node& Add(std::string_view type, const Arguments& inputs, const Arguments& outputs,
                      const AttributeMap& attrs, Inherits inherits);
  Value NewValue() const;

  internal::Node& source_;
  internal::Node& place_;
  const internal::Origin* origin_;
  bool postpones_errors_ = false;                 // An op whose shape rule fails gets unknown types.
  std::vector<std::pair<Value, Value>> results_;  // An output of the source, and what it was set to.

 private:
  Builder* outer_;
};

}  // namespace scull
