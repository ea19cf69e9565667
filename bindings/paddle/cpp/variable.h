#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scull/tensor.h"

namespace scull {

// An input or output of a predictor, which all handles to it share. Paddle's clients set the shape, the LoD
// and the elements one by one, so these need to agree only when the value is read.
class PaddleVariable {
 public:
  enum class Role : uint8_t { kInput, kOutput };

  PaddleVariable(std::string name, Role role) : name_(std::move(name)), role_(role) {}

  const std::string& name() const { return name_; }
  const std::optional<Shape>& shape() const { return shape_; }
  const std::vector<Lod::Offsets>& lod() const { return lod_; }
  DType dtype() const { return dtype_; }  // Unknown while there are no elements.
  Device device() const { return memory_.device(); }

  void Reshape(const Shape& shape);
  void SetLod(std::vector<Lod::Offsets> lod);
  // Room for the shape's elements, in the present memory if that will do.
  std::byte* Allocate(DType dtype, Device device);
  void CopyFrom(const void* elements, DType dtype);
  void Share(const void* elements, const TensorType& type, Device device);

  // Takes a run's result, or the news that there is none.
  void Receive(Tensor result);
  void Forget();

  // Both give a view of the memory. Elements() leaves out the LoD, which thus need not fit yet.
  Tensor Value();
  Tensor Elements(DType dtype);
  // Keeps later results at the present address, which the client now knows.
  void Pin() { is_pinned_ = true; }

  // Runs `work`, and names this variable in its errors.
  template <typename Work>
  auto Naming(const Work& work) const {
    try {
      return work();
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error& error) {
      Fail("{} '{}': {}", role_ == Role::kInput ? "input" : "output", name_, error.what());
    }
  }

 private:
  size_t BytesFor(DType dtype) const;
  void CheckIsInput() const;

  std::string name_;
  Role role_;
  std::optional<Shape> shape_;
  std::vector<Lod::Offsets> lod_;
  DType dtype_ = DType::kUnknown;
  Tensor memory_;  // Its own type only tells how large it is.
  bool is_borrowed_ = false;
  bool is_pinned_ = false;
};

}  // namespace scull
