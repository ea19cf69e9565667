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
  Attribute(bool value) : type_(AttrType::kBool), single_(value) {}
  Attribute(int32_t value) : type_(AttrType::kInt), single_(int64_t{value}) {}
  Attribute(int64_t value) : type_(AttrType::kLong), single_(value) {}
  Attribute(float value) : type_(AttrType::kFloat), single_(double{value}) {}
  Attribute(double value) : type_(AttrType::kDouble), single_(value) {}
  Attribute(const char* value) : Attribute(std::string(value)) {}
  Attribute(std::string value) : type_(AttrType::kString), single_(std::move(value)) {}
  template <typename T>
  Attribute(const std::vector<T>& values) : type_(ListOf(Attribute(T{}).type_)), is_list_(true) {
    for (const T& value : values) Append(value, values.size());
  }
  // NOLINTEND(google-explicit-constructor)

  // Converts each element to `type`. Floats are rounded; any other value that would change is an Error,
  // except that an int or a list of ints too large for 32 bits becomes a long or a list of longs.
  Attribute(AttrType type, std::vector<Element> elements);
  // The same, for a whole attribute. A list never converts to a single value, nor the other way round.
  Attribute As(AttrType type) const;

  AttrType type() const { return type_; }
  std::span<const Element> elements() const { return is_list_ ? list_ : std::span(&single_, 1); }

  bool operator==(const Attribute& other) const;

  // Out of line, as their code would else be a good part of every file that defines an op.
  Attribute(const Attribute&);
  Attribute(Attribute&&) noexcept;
  Attribute& operator=(const Attribute&);
  Attribute& operator=(Attribute&&) noexcept;
  ~Attribute();

 private:
  static AttrType ListOf(AttrType type);
  void Append(const Attribute& entry, size_t total);
  void ConvertElements();

  AttrType type_;
  bool is_list_ = false;
  Element single_;
  std::vector<Element> list_;
};

std::string ToString(const Attribute& attribute);

using AttributeMap = std::map<std::string, Attribute, std::less<>>;

}  // namespace scull
