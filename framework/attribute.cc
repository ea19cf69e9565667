#include "scull/attribute.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "scull/error.h"

namespace scull {
namespace {

using Element = Attribute::Element;

struct Family {
  AttrType single;
  AttrType list;
  const char* name;
};

constexpr auto kFamilies = std::to_array<Family>({
    {AttrType::kBool, AttrType::kBools, "bool"},
    {AttrType::kInt, AttrType::kInts, "int"},
    {AttrType::kLong, AttrType::kLongs, "long"},
    {AttrType::kFloat, AttrType::kFloats, "float"},
    {AttrType::kDouble, AttrType::kDoubles, "double"},
    {AttrType::kString, AttrType::kStrings, "string"},
    {AttrType::kBlock, AttrType::kBlocks, "block"},
    {AttrType::kScalar, AttrType::kScalars, "scalar"},
});

const Family& FamilyOf(AttrType type) {
  for (const Family& family : kFamilies) {
    if (family.single == type || family.list == type) return family;
  }
  Fail("{} is not the code of an attribute type", static_cast<int>(type));
}

std::string Spell(const Element& element) {
  return std::visit(
      []<typename T>(const T& value) {
        return fmt::format(fmt::runtime(std::is_same_v<T, std::string> ? "\"{}\"" : "{}"), value);
      },
      element);
}

double ToDouble(const Element& element) {
  if (const auto* flag = std::get_if<bool>(&element)) return *flag ? 1 : 0;
  if (const auto* integer = std::get_if<int64_t>(&element)) return static_cast<double>(*integer);
  SCULL_CHECK(std::holds_alternative<double>(element), "{} is not a real number", Spell(element));
  return std::get<double>(element);
}

int64_t ToInteger(const Element& element) {
  if (const auto* integer = std::get_if<int64_t>(&element)) return *integer;
  const double value = ToDouble(element);
  SCULL_CHECK(std::abs(value) < 0x1p63 && value == std::trunc(value), "{} is not an integer", value);
  return static_cast<int64_t>(value);
}

Element Convert(Element element, AttrType single) {
  switch (single) {
    case AttrType::kBool: return ToInteger(element) != 0;
    case AttrType::kFloat: return double{static_cast<float>(ToDouble(element))};
    case AttrType::kDouble: return ToDouble(element);
    case AttrType::kString:
    case AttrType::kScalar:
      SCULL_CHECK(std::holds_alternative<std::string>(element) == (single == AttrType::kString),
                  "{} is not a {}", Spell(element), single);
      return element;
    default: return ToInteger(element);
  }
}

}  // namespace

bool IsList(AttrType type) { return FamilyOf(type).list == type; }

std::string ToString(AttrType type) {
  return std::string(IsList(type) ? "list of " : "") + FamilyOf(type).name;
}

AttrType Attribute::ListOf(AttrType type) { return FamilyOf(type).list; }

Attribute::Attribute(AttrType type, std::vector<Element> elements) : type_(type), is_list_(IsList(type)) {
  SCULL_CHECK(IsList(type) || elements.size() == 1, "a {} is one value, not {}", type, elements.size());
  if (!is_list_) single_ = std::move(elements[0]);
  if (is_list_) list_ = std::move(elements);
  ConvertElements();
}

Attribute::Attribute(const Attribute&) = default;
Attribute::Attribute(Attribute&&) noexcept = default;
Attribute& Attribute::operator=(const Attribute&) = default;
Attribute& Attribute::operator=(Attribute&&) noexcept = default;
Attribute::~Attribute() = default;
bool Attribute::operator==(const Attribute& other) const = default;

void Attribute::Append(const Attribute& entry, size_t total) {
  list_.reserve(total);
  list_.push_back(entry.single_);
}

void Attribute::ConvertElements() {
  const AttrType single = FamilyOf(type_).single;
  for (Element& element : is_list_ ? list_ : std::span(&single_, 1)) {
    element = Convert(std::move(element), single);
    if (single == AttrType::kInt && !std::in_range<int32_t>(std::get<int64_t>(element)))
      type_ = is_list_ ? AttrType::kLongs : AttrType::kLong;
  }
}

Attribute Attribute::As(AttrType type) const {
  SCULL_CHECK(IsList(type) == IsList(type_), "{} is a {}, not a {}", *this, type_, type);
  Attribute converted = *this;
  converted.type_ = type;
  converted.ConvertElements();
  return converted;
}

std::string ToString(const Attribute& attribute) {
  std::vector<std::string> spelled(attribute.elements().size());
  std::ranges::transform(attribute.elements(), spelled.begin(), Spell);
  return IsList(attribute.type()) ? fmt::format("[{}]", fmt::join(spelled, ", ")) : spelled[0];
}

}  // namespace scull
