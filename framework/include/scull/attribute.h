#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace scull {

// Attribute types, numbered as in Paddle's files.
enum class AttrType : uint8_t {
  kInt = 0,
  kFloat = 1,
  kString = 2,
  kInts = 3,
  kFloats = 4,
  kStrings = 5,
  kBool = 6,
  kBools = 7,
  kBlock = 8,
  kLong = 9,
  kBlocks = 10,
  kLongs = 11,
  kDoubles = 12,
  kDouble = 15,
  kScalar = 16,
  kScalars = 17,
};

std::string ToString(AttrType type);
bool IsList(AttrType type);

// One value or a list of them. It remembers its exact type, which Paddle insists on when it loads a program.
class Attribute {
 public:
  using Complex = std::array<double, 2>;
  using Element = std::variant<bool, int64_t, double, std::string, Complex>;

  // NOLINTBEGIN(google-explicit-constructor): attributes are written as plain values.
  Attribute(bool value) : Attribute(AttrType::kBool, {value}) {}
  Attribute(int32_t value) : Attribute(AttrType::kInt, {int64_t{value}}) {}
  Attribute(int64_t value) : Attribute(AttrType::kLong, {value}) {}
  Attribute(float value) : Attribute(AttrType::kFloat, {double{value}}) {}
  Attribute(double value) : Attribute(AttrType::kDouble, {value}) {}
  Attribute(const char* value) : Attribute(std::string(value)) {}
  Attribute(std::string value) : Attribute(AttrType::kString, {std::move(value)}) {}
  template <typename T>
  Attribute(const std::vector<T>& values) : type_(ListOf(Attribute(T{}).type_)) {
    for (const T& value : values) elements_.push_back(Attribute(value).elements_[0]);
  }
  // NOLINTEND(google-explicit-constructor)

  // Converts each element to `type`. Floats are rounded; any other value that would change is an Error,
  // except that an int or a list of ints too large for 32 bits becomes a long or a list of longs.
  Attribute(AttrType type, std::vector<Element> elements);
  // The same, for a whole attribute. A list never converts to a single value, nor the other way round.
  Attribute As(AttrType type) const;

  AttrType type() const { return type_; }
  std::span<const Element> elements() const { return elements_; }

  bool operator==(const Attribute&) const = default;

 private:
  static AttrType ListOf(AttrType type);

  AttrType type_;
  std::vector<Element> elements_;
};

std::string ToString(const Attribute& attribute);

using AttributeMap = std::map<std::string, Attribute, std::less<>>;

}  // namespace scull
