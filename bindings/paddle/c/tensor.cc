#include "bindings/paddle/c/arrays.h"
#include "bindings/paddle/c/boundary.h"
#include "bindings/paddle/c/handles.h"

using namespace scull::paddle_c;
using paddle_infer::PlaceType;
using paddle_infer::Tensor;

namespace {

static_assert(static_cast<int>(PlaceType::kCPU) == PD_PLACE_CPU &&
              static_cast<int>(PlaceType::kGPU) == PD_PLACE_GPU);

template <typename Work>
auto Get(PD_Tensor* tensor, const Work& work) {
  return Guard([&] { return work(NotNull(tensor, "the tensor")->value); });
}

template <typename Work>
auto Set(PD_Tensor* tensor, InputPart part, const Work& work) {
  return Guard([&] {
    NotNull(tensor, "the tensor");
    if (!tensor->failures) return work(tensor->value);
    std::string& failure = (*tensor->failures)[{tensor->value.name(), part}];
    failure.clear();
    return KeepingFailure(failure, [&] { return work(tensor->value); });
  });
}

template <typename T>
void CopyFrom(PD_Tensor* tensor, const T* elements) {
  Set(tensor, InputPart::kElements, [&](Tensor& value) { value.CopyFromCpu(elements); });
}

template <typename T>
void CopyTo(PD_Tensor* tensor, T* elements) {
  Get(tensor, [&](const Tensor& value) { value.CopyToCpu(elements); });
}

template <typename T>
T* Allocate(PD_Tensor* tensor, PD_PlaceType place) {
  return Set(tensor, InputPart::kElements,
             [&](Tensor& value) { return value.mutable_data<T>(static_cast<PlaceType>(place)); });
}

template <typename T>
T* Expose(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count) {
  PlaceType where = PlaceType::kUNK;
  if (count != nullptr) *count = 0;
  T* elements = Get(tensor, [&](const Tensor& value) { return value.data<T>(&where, count); });
  if (place != nullptr) *place = static_cast<PD_PlaceType>(where);
  return elements;
}

}  // namespace

void PD_TensorDestroy(PD_Tensor* tensor) { delete tensor; }

const char* PD_TensorGetName(PD_Tensor* tensor) {
  return Get(tensor, [](const Tensor& value) { return value.name().c_str(); });
}

PD_DataType PD_TensorGetDataType(PD_Tensor* tensor) {
  PD_DataType type = PD_DATA_UNK;
  Get(tensor, [&](const Tensor& value) { type = CodeOf(value.type()); });
  return type;
}

PD_OneDimArrayInt32* PD_TensorGetShape(PD_Tensor* tensor) {
  return Get(tensor, [](const Tensor& value) { return NewArray(value.shape()); });
}

PD_TwoDimArraySize* PD_TensorGetLod(PD_Tensor* tensor) {
  return Get(tensor, [](const Tensor& value) { return NewArray(value.lod()); });
}

void PD_TensorReshape(PD_Tensor* tensor, size_t rank, const int32_t* shape) {
  Set(tensor, InputPart::kShape, [&](Tensor& value) { value.Reshape(VectorOf(shape, rank, "the shape")); });
}

void PD_TensorSetLod(PD_Tensor* tensor, const PD_TwoDimArraySize* lod) {
  Set(tensor, InputPart::kLod, [&](Tensor& value) {
    std::vector<std::vector<size_t>> levels;
    if (lod != nullptr) {
      for (const PD_OneDimArraySize* level : VectorOf(lod->data, lod->size, "the LoD's data")) {
        NotNull(level, "a level of the LoD");
        levels.push_back(VectorOf(level->data, level->size, "the data of a level of the LoD"));
      }
    }
    value.SetLoD(levels);
  });
}

void PD_TensorCopyFromCpuFloat(PD_Tensor* tensor, const float* elements) { CopyFrom(tensor, elements); }
void PD_TensorCopyFromCpuInt64(PD_Tensor* tensor, const int64_t* elements) { CopyFrom(tensor, elements); }
void PD_TensorCopyFromCpuInt32(PD_Tensor* tensor, const int32_t* elements) { CopyFrom(tensor, elements); }
void PD_TensorCopyFromCpuUint8(PD_Tensor* tensor, const uint8_t* elements) { CopyFrom(tensor, elements); }
void PD_TensorCopyFromCpuInt8(PD_Tensor* tensor, const int8_t* elements) { CopyFrom(tensor, elements); }

void PD_TensorCopyToCpuFloat(PD_Tensor* tensor, float* elements) { CopyTo(tensor, elements); }
void PD_TensorCopyToCpuInt64(PD_Tensor* tensor, int64_t* elements) { CopyTo(tensor, elements); }
void PD_TensorCopyToCpuInt32(PD_Tensor* tensor, int32_t* elements) { CopyTo(tensor, elements); }
void PD_TensorCopyToCpuUint8(PD_Tensor* tensor, uint8_t* elements) { CopyTo(tensor, elements); }
void PD_TensorCopyToCpuInt8(PD_Tensor* tensor, int8_t* elements) { CopyTo(tensor, elements); }

float* PD_TensorMutableDataFloat(PD_Tensor* tensor, PD_PlaceType place) {
  return Allocate<float>(tensor, place);
}
int64_t* PD_TensorMutableDataInt64(PD_Tensor* tensor, PD_PlaceType place) {
  return Allocate<int64_t>(tensor, place);
}
int32_t* PD_TensorMutableDataInt32(PD_Tensor* tensor, PD_PlaceType place) {
  return Allocate<int32_t>(tensor, place);
}
uint8_t* PD_TensorMutableDataUint8(PD_Tensor* tensor, PD_PlaceType place) {
  return Allocate<uint8_t>(tensor, place);
}
int8_t* PD_TensorMutableDataInt8(PD_Tensor* tensor, PD_PlaceType place) {
  return Allocate<int8_t>(tensor, place);
}

float* PD_TensorDataFloat(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count) {
  return Expose<float>(tensor, place, count);
}
int64_t* PD_TensorDataInt64(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count) {
  return Expose<int64_t>(tensor, place, count);
}
int32_t* PD_TensorDataInt32(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count) {
  return Expose<int32_t>(tensor, place, count);
}
uint8_t* PD_TensorDataUint8(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count) {
  return Expose<uint8_t>(tensor, place, count);
}
int8_t* PD_TensorDataInt8(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count) {
  return Expose<int8_t>(tensor, place, count);
}
