#include "bindings/paddle/c/arrays.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>

namespace scull::paddle_c {
namespace {

void Delete(char* text) { delete[] text; }
void Delete(PD_IOInfo* info);

// Every kind of array is a size and a pointer, and owns any items that are pointers themselves.
template <typename Array>
void Delete(Array* array) {
  if (array == nullptr) return;
  const auto [size, items] = *array;
  if constexpr (std::is_pointer_v<std::remove_reference_t<decltype(*items)>>) {
    for (auto* item : std::span(items, size)) Delete(item);
  }
  delete[] items;
  delete array;
}

void Delete(PD_IOInfo* info) {
  if (info == nullptr) return;
  Delete(info->name);
  Delete(info->shape);
  delete info;
}

// Holds what is half made, in case memory runs out.
template <typename T>
auto NewOwned() {
  return std::unique_ptr<T, void (*)(T*)>(new T(), [](T* object) { Delete(object); });
}

template <typename Array, typename Values, typename Convert = std::identity>
Array* New(const Values& values, const Convert& convert = {}) {
  auto array = NewOwned<Array>();
  auto& [size, items] = *array;
  items = new std::remove_reference_t<decltype(*items)>[values.size()]();
  size = values.size();
  std::ranges::transform(values, items, convert);
  return array.release();
}

std::span<const char> WithClosingZero(const std::string& text) { return {text.c_str(), text.size() + 1}; }

}  // namespace

PD_Cstr* NewText(const std::string& text) { return New<PD_Cstr>(WithClosingZero(text)); }

PD_OneDimArrayInt32* NewArray(const std::vector<int32_t>& numbers) {
  return New<PD_OneDimArrayInt32>(numbers);
}

PD_OneDimArrayCstr* NewArray(const std::vector<std::string>& texts) {
  return New<PD_OneDimArrayCstr>(texts, [](const std::string& text) {
    char* copy = new char[text.size() + 1];
    std::ranges::copy(WithClosingZero(text), copy);
    return copy;
  });
}

PD_TwoDimArraySize* NewArray(const std::vector<std::vector<size_t>>& rows) {
  return New<PD_TwoDimArraySize>(rows, [](const auto& row) { return New<PD_OneDimArraySize>(row); });
}

PD_IOInfos* NewArray(const std::vector<Declaration>& declarations) {
  return New<PD_IOInfos>(declarations, [](const Declaration& declared) {
    auto info = NewOwned<PD_IOInfo>();
    info->name = NewText(declared.name);
    info->shape = New<PD_OneDimArrayInt64>(declared.shape);
    info->dtype = declared.type;
    return info.release();
  });
}

}  // namespace scull::paddle_c

using scull::paddle_c::Delete;

void PD_OneDimArrayInt32Destroy(PD_OneDimArrayInt32* array) { Delete(array); }
void PD_OneDimArrayInt64Destroy(PD_OneDimArrayInt64* array) { Delete(array); }
void PD_OneDimArraySizeDestroy(PD_OneDimArraySize* array) { Delete(array); }
void PD_OneDimArrayCstrDestroy(PD_OneDimArrayCstr* array) { Delete(array); }
void PD_TwoDimArraySizeDestroy(PD_TwoDimArraySize* array) { Delete(array); }
void PD_CstrDestroy(PD_Cstr* text) { Delete(text); }
void PD_IOInfoDestroy(PD_IOInfo* info) { Delete(info); }
void PD_IOInfosDestroy(PD_IOInfos* infos) { Delete(infos); }
