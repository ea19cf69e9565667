#include "scull/op_schema.h"

#include "framework/grad_op.h"
#include "framework/op_info.h"
#include "framework/registry.h"
#include "scull/builder.h"
#include "scull/grad_context.h"

namespace scull {

OpSchema::OpSchema(std::string_view type, const char* file, int line)
    : info_(std::make_shared<internal::OpInfo>()) {
  info_->type = type;
  info_->place = Format("{}:{}", file, line);
}

OpSchema& OpSchema::Doc(std::string_view text) {
  info_->doc = text;
  return *this;
}

OpSchema& OpSchema::Input(std::string_view slot, int traits) {
  info_->inputs.push_back({std::string(slot), traits});
  return *this;
}

OpSchema& OpSchema::Output(std::string_view slot, int traits) {
  info_->outputs.push_back({std::string(slot), traits});
  return *this;
}

OpSchema& OpSchema::Updates(std::string_view input, std::string_view output) {
  Input(input, kNoGradient).Output(output, kNoGradient);
  info_->outputs.back().updated_input = static_cast<int>(info_->inputs.size()) - 1;
  return *this;
}

OpSchema& OpSchema::Attr(std::string_view name, const Attribute& default_value) {
  info_->attrs.push_back({std::string(name), default_value.type(),
                          std::make_shared<const internal::AttrValue>(default_value, default_value.type())});
  return *this;
}

OpSchema& OpSchema::RequiredAttr(std::string_view name, AttrType type) {
  info_->attrs.push_back({std::string(name), type, nullptr});
  return *this;
}

OpSchema& OpSchema::OverriddenBy(std::string_view slot, int traits) {
  if (info_->attrs.empty()) info_->mistake = "has an OverriddenBy that follows no attribute";
  Input(slot, traits | kOptional | kNoGradient | kReadByShapeRule);
  info_->inputs.back().overridden_attr = static_cast<int>(info_->attrs.size()) - 1;
  return *this;
}

OpSchema& OpSchema::IgnoredAttrs(std::initializer_list<std::string_view> names) {
  info_->ignored_attrs.insert(info_->ignored_attrs.end(), names.begin(), names.end());
  return *this;
}

OpSchema& OpSchema::FixedAttr(std::string_view name, const Attribute& value) {
  info_->fixed_attrs.emplace(name, value);
  return *this;
}

OpSchema& OpSchema::With(void (*declare)(OpSchema&)) {
  declare(*this);
  return *this;
}

OpSchema& OpSchema::Is(int traits) {
  info_->traits |= traits | ((traits & kView) != 0 ? kMovesOnly : 0);
  return *this;
}

OpSchema& OpSchema::LayoutAttr(std::string_view name) {
  info_->layout_attr = name;
  return *this;
}

OpSchema& OpSchema::AxesAttr(std::string_view name) {
  info_->axes_attr = name;
  return *this;
}

OpSchema& OpSchema::Cost(CostRule rule) {
  info_->count_products = rule;
  return *this;
}

OpSchema& OpSchema::LowersTo(Lowering lowering) {
  info_->lower = lowering;
  return *this;
}

OpSchema& OpSchema::InferShape(ShapeRule rule) {
  info_->infer_shape = rule;
  return *this;
}

OpSchema& OpSchema::GradMaker(GradMakerFunction maker) {
  info_->make_grad = maker;
  return *this;
}

OpSchema& OpSchema::GradOp(Gradient kind, void (*declare)(OpSchema&)) {
  info_->grad_op = kind;
  info_->declare_grad_op = declare;
  return info_->make_grad == nullptr ? GradMaker(MakeGradFromSchema) : *this;
}

OpSchema& OpSchema::SameAs(std::string_view type) {
  try {
    internal::OpInfo copy = internal::GetOp(type);
    copy.type = info_->type;
    copy.place = info_->place;
    copy.doc = Format("{} under another name.", type);
    copy.spellings.clear();
    copy.same_as = type;
    *info_ = std::move(copy);
  } catch (const Error& error) {
    info_->mistake = Format("cannot be the same as another: {}", error.what());
  }
  return LowersTo([](Builder& b) { b.Become(internal::GetOp(b.type()).same_as); });
}

OpSchema& OpSchema::InPir(PirSpelling spelling) {
  info_->spellings.push_back(std::move(spelling));
  return *this;
}

OpRegistration::OpRegistration(const OpSchema& schema) {
  const internal::OpInfo& forward = *schema.info_;
  if (forward.grad_op) {
    OpSchema grad = schema;
    grad.info_ = std::make_shared<internal::OpInfo>(internal::DeriveGradOp(forward));
    if (forward.declare_grad_op != nullptr) forward.declare_grad_op(grad);
    internal::RegisterOp(std::move(*grad.info_));
  }
  internal::RegisterOp(std::move(*schema.info_));
}

}  // namespace scull
