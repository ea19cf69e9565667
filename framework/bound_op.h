#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "framework/buffer.h"

#include "framework/checked_op.h"

namespace scull::internal {

struct BoundSlot {
  uint64_t hash;
  std::vector<Tensor*> tensors;
  bool is_sized_by_kernel;
};

struct BoundAttr {
  uint64_t hash;
  std::vector<int64_t> ints{};
  std::vector<double> floats{};
  std::vector<std::string> strings{};
  std::vector<Tensor*> overriding_tensors{};
  const SlotInfo* overriding_slot = nullptr;
};

// An op tied to the tensors that it reads and writes: what the contexts of op_context.h look into.
class BoundOp {
 public:
  using TensorFinder = std::function<Tensor*(const SlotInfo& slot, const std::string& name)>;

  BoundOp(const CheckedOp& op, const TensorFinder& find_input, const TensorFinder& find_output);

  // The same op over a copy, at `to`, of the array of tensors at `from`.
  BoundOp RebasedOnto(const Tensor* from, Tensor* to) const;

  void ReplaceInputs(const std::function<Tensor*(size_t slot, size_t index, Tensor* old)>& replace);

  // Applies the shape rule. If an input's type is unknown, so are the outputs', and this returns false.
  bool InferAtBuildTime();
  // Reads the overriding tensors, and applies the shape rule if its answer can differ from the last.
  // Returns whether the type of an output changed.
  bool InferAtRunTime(bool input_types_changed);
  // If not, InferAtRunTime has nothing to do while input types stay the same.
  bool reads_elements_to_infer() const { return has_overrides_ || rule_reads_elements_; }

  void SetOutputType(Tensor& output, TensorType type);
  // Also gives the output memory, which this op keeps.
  void SizeOutput(Tensor& output, TensorType type);
  void FreeSizedOutputs() { sized_buffers_.clear(); }
  // Whether an output got another type since the last call.
  bool TakeOutputsChanged() { return std::exchange(outputs_changed_, false); }

  // The dtype that selects the kernel.
  DType key_dtype() const;
  // For messages: each input's slot, variable and type.
  std::string DescribeInputs(const CheckedOp& op) const;

  const OpInfo& info() const { return *info_; }
  const std::vector<BoundSlot>& inputs() const { return inputs_; }
  const std::vector<BoundSlot>& outputs() const { return outputs_; }
  const std::vector<BoundAttr>& attrs() const { return attrs_; }

 private:
  void CheckInputsHaveValues() const;
  bool ReadOverrides();

  std::vector<BoundSlot> inputs_;
  std::vector<BoundSlot> outputs_;
  std::vector<BoundAttr> attrs_;
  std::map<const Tensor*, std::shared_ptr<Buffer>> sized_buffers_;
  const OpInfo* info_;
  bool has_overrides_ = false;
  bool rule_reads_elements_ = false;
  bool outputs_changed_ = false;
};

}  // namespace scull::internal
