#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace scull {
class PaddleVariable;
}  // namespace scull

namespace paddle_infer {

// NOLINTBEGIN(performance-enum-size): as in Paddle.
enum DataType { FLOAT32, INT64, INT32, UINT8, INT8, FLOAT16, BOOL, FLOAT64, BFLOAT16 };
enum class PlaceType { kUNK = -1, kCPU, kGPU, kXPU, kIPU, kCUSTOM, kNPU };
enum class DataLayout { kUNK = -1, kAny, kNHWC, kNCHW };
// NOLINTEND(performance-enum-size)

int GetNumBytesOfDataType(DataType type);

// A handle to one of a predictor's inputs or outputs. It serves for all runs, and may outlive the predictor.
// T is float, double, int64_t, int32_t, int8_t, uint8_t or bool.
class Tensor {
 public:
  explicit Tensor(std::shared_ptr<scull::PaddleVariable> variable) : variable_(std::move(variable)) {}

  // An input keeps its shape, its LoD and its elements until each is set again. Set the shape first.
  void Reshape(const std::vector<int>& shape);
  void SetLoD(const std::vector<std::vector<size_t>>& lod);
  template <typename T>
  void CopyFromCpu(const T* elements) {
    CopyFrom(elements, TypeOf(elements));
  }
  // Memory for the caller to fill. It stays where it is until a larger shape needs more.
  template <typename T>
  T* mutable_data(PlaceType where) {
    return static_cast<T*>(Allocate(TypeOf(static_cast<T*>(nullptr)), where));
  }
  // Each run reads an input from this memory, or writes an output there if it fits.
  template <typename T>
  void ShareExternalData(const T* elements, const std::vector<int>& sizes, PlaceType where,
                         DataLayout layout = DataLayout::kNCHW) {
    Share(elements, TypeOf(elements), sizes, where, layout);
  }

  // These throw unless T is the type of the elements.
  template <typename T>
  void CopyToCpu(T* elements) const {
    CopyTo(elements, TypeOf(elements));
  }
  // Later runs leave an output at the same address, as long as it fits there.
  template <typename T>
  T* data(PlaceType* where, int* count) const {
    return static_cast<T*>(Expose(TypeOf(static_cast<T*>(nullptr)), where, count));
  }

  const std::string& name() const;
  std::vector<int> shape() const;
  std::vector<std::vector<size_t>> lod() const;
  DataType type() const;
  PlaceType place() const;

 private:
  static DataType TypeOf(const float*) { return FLOAT32; }
  static DataType TypeOf(const double*) { return FLOAT64; }
  static DataType TypeOf(const int64_t*) { return INT64; }
  static DataType TypeOf(const int32_t*) { return INT32; }
  static DataType TypeOf(const int8_t*) { return INT8; }
  static DataType TypeOf(const uint8_t*) { return UINT8; }
  static DataType TypeOf(const bool*) { return BOOL; }

  void CopyFrom(const void* elements, DataType type);
  void* Allocate(DataType type, PlaceType where);
  void Share(const void* elements, DataType type, const std::vector<int>& shape, PlaceType where,
             DataLayout layout);
  void CopyTo(void* elements, DataType type) const;
  void* Expose(DataType type, PlaceType* where, int* count) const;

  std::shared_ptr<scull::PaddleVariable> variable_;
};

}  // namespace paddle_infer
