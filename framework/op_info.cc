#include "framework/op_info.h"

#include "framework/messages.h"

namespace scull::internal {
namespace {

// A file may hold more bits than the schema's type has. They are kept.
AttrType Widest(AttrType type) {
  if (type == AttrType::kFloat) return AttrType::kDouble;
  return type == AttrType::kFloats ? AttrType::kDoubles : type;
}

}  // namespace

AttrValue::AttrValue(const Attribute& given, AttrType type)
    : attribute(given.type() == type ? given : given.As(type)) {
  const auto read = [&](const Attribute& source) {
    if (type == AttrType::kInts || type == AttrType::kLongs) ints.reserve(source.elements().size());
    for (const Attribute::Element& element : source.elements()) {
      if (const auto* flag = std::get_if<bool>(&element)) ints.push_back(*flag ? 1 : 0);
      if (const auto* integer = std::get_if<int64_t>(&element)) ints.push_back(*integer);
      if (const auto* real = std::get_if<double>(&element)) floats.push_back(*real);
      if (const auto* text = std::get_if<std::string>(&element)) strings.push_back(*text);
    }
  };
  given.type() == type ? read(given) : read(given.As(Widest(type)));
}

std::shared_ptr<const AttrValue> ReadAttr(const AttrInfo& declared, const Attribute& given) {
  // Zeros of either sign are equal, but not the same.
  if (declared.default_value && declared.default_value->floats.empty() &&
      given == declared.default_value->attribute) {
    return declared.default_value;
  }
  return Concerning([&] { return "attribute " + declared.name; },
                    [&] { return std::make_shared<const AttrValue>(given, declared.type); });
}

}  // namespace scull::internal
