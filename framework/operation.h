#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "framework/op_info.h"
#include "framework/small_vector.h"

namespace scull::internal {

// A list of operands for each slot of a schema, in one array.
template <typename Operand>
class Slots {
 public:
  size_t size() const { return ends_.size(); }
  size_t begin_of(size_t slot) const { return slot == 0 ? 0 : ends_[slot - 1]; }
  std::span<const Operand> operator[](size_t slot) const {
    return all().subspan(begin_of(slot), ends_[slot] - begin_of(slot));
  }
  std::span<const Operand> all() const { return operands_; }
  std::span<Operand> all() { return operands_; }
  // A null operand if the slot is empty.
  Operand First(size_t slot) const { return (*this)[slot].empty() ? Operand() : (*this)[slot][0]; }

  // Slots are filled in order.
  void Add(Operand operand) { operands_.push_back(operand); }
  void EndSlot() { ends_.push_back(static_cast<uint32_t>(operands_.size())); }

  // To a slot behind which all are empty.
  void AddTo(size_t slot, Operand operand) {
    Add(operand);
    for (; slot < size(); ++slot) ++ends_[slot];
  }

  // The same slots, with convert(slot's index, operand) for each operand.
  template <typename Convert>
  auto Map(const Convert& convert) const {
    Slots<std::invoke_result_t<Convert, size_t, Operand>> mapped;
    mapped.ends_ = ends_;

    for (size_t slot = 0; slot < size(); ++slot) {
      for (const Operand operand : (*this)[slot]) mapped.operands_.push_back(convert(slot, operand));
    }
    return mapped;
  }

 private:
  template <typename>
  friend class Slots;

  SmallVector<Operand, 5> operands_;
  SmallVector<uint32_t, 6> ends_;
};

// An op that fits its schema, with its slots and attributes in the schema's order. Its operands are names in
// a program, values in a graph, indices in a plan, and tensors in a run. An output that is not wanted is
// null.
template <typename Operand>
struct Operation {
  const OpInfo* info = nullptr;
  Slots<Operand> inputs{};
  Slots<Operand> outputs{};
  Attrs attrs{};

  const std::string& type() const { return info->type; }

  std::span<const Operand> Inputs(std::string_view slot) const { return inputs[IndexOf(info->inputs, slot)]; }
  std::span<const Operand> Outputs(std::string_view slot) const {
    return outputs[IndexOf(info->outputs, slot)];
  }
  Operand Input(std::string_view slot) const { return inputs.First(IndexOf(info->inputs, slot)); }
  Operand Output(std::string_view slot) const { return outputs.First(IndexOf(info->outputs, slot)); }
  bool HasInput(std::string_view slot) const { return Declares(info->inputs, slot) && !Inputs(slot).empty(); }
  bool Is(std::string_view name) const { return info->type == name; }

  const AttrValue& Attr(std::string_view name) const { return *attrs.get()[IndexOf(info->attrs, name)]; }
  bool Bool(std::string_view name) const { return Int(name) != 0; }
  int64_t Int(std::string_view name) const { return OnlyElement(Attr(name).ints, name); }
  double Float(std::string_view name) const { return OnlyElement(Attr(name).floats, name); }
  const std::string& String(std::string_view name) const { return OnlyElement(Attr(name).strings, name); }
  const std::vector<int64_t>& Ints(std::string_view name) const { return Attr(name).ints; }

  // The same op on other operands. The functions get an operand's SlotInfo, and the operand.
  template <typename ConvertInput, typename ConvertOutput>
  auto Map(const ConvertInput& input, const ConvertOutput& output) const {
    auto new_inputs = inputs.Map([&](size_t slot, Operand old) { return input(info->inputs[slot], old); });
    auto new_outputs =
        outputs.Map([&](size_t slot, Operand old) { return output(info->outputs[slot], old); });
    using New = std::invoke_result_t<ConvertInput, const SlotInfo&, Operand>;
    return Operation<New>{info, std::move(new_inputs), std::move(new_outputs), attrs};
  }
  template <typename Convert>
  auto Map(const Convert& convert) const {
    const auto any = [&](const SlotInfo& /*slot*/, Operand old) { return convert(old); };
    return Map(any, any);
  }
};

}  // namespace scull::internal
