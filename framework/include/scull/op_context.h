#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "scull/cpu_context.h"
#include "scull/cuda_context.h"
#include "scull/tensor.h"

namespace scull {

class ShapeContext;

namespace internal {
class BoundOp;
void InferGradOp(ShapeContext& ctx);

// FNV-1a, which goes on from the hash of what stands in front.
constexpr uint64_t HashName(std::string_view name, uint64_t hash = 0xcbf29ce484222325) {
  for (const char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}
}  // namespace internal

// The name of a slot or attribute. The compiler hashes it, so a run compares no strings.
class Name {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): names are written as string literals.
  consteval Name(const char* text) : text_(text), hash_(internal::HashName(text)) {}

  const char* text() const { return text_; }
  uint64_t hash() const { return hash_; }

 private:
  const char* text_;
  uint64_t hash_;
};

// An op's inputs and attributes, as its schema declares them. Asking for an undeclared name is an Error.
class OpContext {
 public:
  explicit OpContext(internal::BoundOp& op) : op_(op) {}

  const Tensor& Input(Name slot) const;
  const Tensor* OptionalInput(Name slot) const;  // Null if absent.
  std::span<const Tensor* const> Inputs(Name slot) const;

  // Defaults are filled in, and a tensor that overrides the attribute has been read.
  bool Bool(Name attribute) const { return Int(attribute) != 0; }
  int64_t Int(Name attribute) const;
  double Float(Name attribute) const;
  const std::string& String(Name attribute) const;
  std::span<const int64_t> Ints(Name attribute) const;
  std::span<const double> Floats(Name attribute) const;

 protected:
  internal::BoundOp& op() const { return op_; }

 private:
  internal::BoundOp& op_;
};

// What a shape rule sees. At build time, inputs have a dtype and a rank but no elements, sizes may be
// unknown, and a LoD tells only its number of levels. At run time the rule is asked again, on real inputs.
class ShapeContext : public OpContext {
 public:
  ShapeContext(internal::BoundOp& op, bool is_run_time) : OpContext(op), is_run_time_(is_run_time) {}

  bool is_run_time() const { return is_run_time_; }
  // False at build time if a tensor overrides the attribute, which then reads as the program wrote it.
  bool IsKnown(Name attribute) const;

  size_t CountOutputs(Name slot) const;
  // These do nothing for an output that is not wanted.
  void SetOutput(Name slot, TensorType type) { SetOutput(slot, 0, std::move(type)); }
  void SetOutput(Name slot, size_t index, TensorType type);

 private:
  friend void internal::InferGradOp(ShapeContext& ctx);

  bool is_run_time_;
  bool checks_outputs_ = false;  // Against the inputs of a grad op.
};

// What a kernel sees: inputs that the shape rule accepted, and outputs that are sized but not initialized.
// No output overlaps an input unless Updates or MayOverwrite allows it, and a kernel is not called if all its
// outputs are empty.
class KernelContext : public OpContext {
 public:
  KernelContext(internal::BoundOp& op, const void* prepared, CpuContext& cpu, CudaContext* cuda,
                uint64_t& random_state)
      : OpContext(op), prepared_(prepared), cpu_(cpu), cuda_(cuda), random_state_(random_state) {}

  Tensor& Output(Name slot) const;
  Tensor* OptionalOutput(Name slot) const;            // Null if not wanted.
  std::span<Tensor* const> Outputs(Name slot) const;  // Entries that are not wanted are null.

  // Gives a kSizedByKernel output its sizes, its LoD and memory on the kernel's device. The shape rule tells
  // only dtype, rank and LoD levels. Null if the output is not wanted. Such a kernel is called in every run.
  Tensor* SizeOutput(Name slot, TensorType type, size_t entry = 0) const;

  CpuContext& cpu() const { return cpu_; }
  CudaContext& cuda() const { return *cuda_; }  // For CUDA kernels only.
  // What the kernel's Prepare function returned, or null.
  template <typename T>
  const T* Prepared() const {
    return static_cast<const T*>(prepared_);
  }
  // The next number of the session's random stream.
  uint64_t NextSeed();

 private:
  const void* prepared_;
  CpuContext& cpu_;
  CudaContext* cuda_;
  uint64_t& random_state_;
};

// What a kernel's Prepare function sees, once for each plan. Types are those of build time.
class PrepareContext : public OpContext {
 public:
  using OpContext::OpContext;

  // The input with its elements if it is the same in every run, or else null.
  const Tensor* Constant(Name slot) const;
};

}  // namespace scull
