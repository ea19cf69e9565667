#pragma once

#include <string>
#include <utility>
#include <vector>

#include "framework/operation.h"
#include "framework/shared_buffer.h"

namespace scull::internal {

// An op tied to the tensors that it reads and writes: what the contexts of op_context.h look into.
class BoundOp : public Operation<Tensor*> {
 public:
  explicit BoundOp(Operation<Tensor*> op);

  // Applies the shape rule. If there is none, or an input's type is unknown, this only returns false.
  bool InferAtBuildTime();
  // Reads the overriding tensors, and applies the shape rule if its answer can differ from the last.
  // Returns whether the type of an output changed.
  bool InferAtRunTime(bool input_types_changed);

  // An attribute's numbers, from the tensors that override it if those have been read.
  std::span<const int64_t> IntsAt(size_t attr) const;
  std::span<const double> FloatsAt(size_t attr) const;
  bool IsOverridden(size_t attr) const { return FindOverride(attr) != nullptr; }

  void SetOutputType(Tensor& output, TensorType type);
  // Also gives the output memory, which this op uses again unless a copy of the tensor still has it.
  void SizeOutput(Tensor& output, TensorType type);
  void FreeSizedOutputs() { sized_buffers_.clear(); }
  // Whether an output got another type since the last call.
  bool TakeOutputsChanged() { return std::exchange(outputs_changed_, false); }

  // The dtype that selects the kernel.
  DType key_dtype() const;
  // For messages: each input's slot, name and type. `names` has one for each of inputs.all().
  std::string DescribeInputs(std::span<const std::string> names) const;

 private:
  struct Override {
    size_t attr;
    size_t slot;
    std::vector<int64_t> ints;
    std::vector<double> floats;
  };

  const Override* FindOverride(size_t attr) const;
  void CheckOverridingTensors(const Override& override) const;
  void CheckInputs() const;
  bool ReadOverrides();

  std::vector<Override> overrides_;
  std::vector<SharedBuffer> sized_buffers_;  // For each of outputs.all(), once one is sized.
  bool rule_reads_elements_ = false;
  bool outputs_changed_ = false;
};

}  // namespace scull::internal
