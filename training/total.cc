#include "training/total.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "framework/elements.h"
#include "framework/messages.h"

namespace scull::internal {

Total::Total(Rule rule, std::string variable, std::string terms)
    : rule_(rule), variable_(std::move(variable)), terms_(std::move(terms)) {}

void Total::Add(const Tensor& value, const Tensor& terms, int64_t examples) {
  SCULL_CHECK(rule_ != Rule::kAverage || value.size() == 1, "'{}' must be one number, but is {}", variable_,
              value.type());
  const auto weight = static_cast<double>(rule_ == Rule::kAverage ? examples : terms.size());
  std::vector<double> elements(value.size());
  for (int64_t i = 0; i < value.size(); ++i) {
    elements[i] = static_cast<double>(ReadElement(value, i));
    if (IsWeighted()) elements[i] = weight == 0 ? 0 : elements[i] * weight;  // A mean of nothing is NaN.
    if (rule_ == Rule::kShare) elements[i] = std::round(elements[i]);
  }
  Combine({value.dtype(), value.shape()}, elements, weight);
}

void Total::Combine(const TensorType& type, const std::vector<double>& elements, double weight) {
  weight_ += weight;
  if (!type_.known()) {
    type_ = type;
    elements_ = elements;
    return;
  }
  SCULL_CHECK(elements.size() == elements_.size(), "'{}' is {} in one batch, but {} in another", variable_,
              type_, type);
  for (size_t i = 0; i < elements.size(); ++i) {
    double& total = elements_[i];
    const double next = elements[i];
    if (rule_ == Rule::kMax || (rule_ == Rule::kShape && i > 0)) {
      if (next > total || std::isnan(next)) total = next;
    } else if (rule_ == Rule::kMin) {
      if (next < total || std::isnan(next)) total = next;
    } else {
      total += next;
    }
  }
}

// As doubles: the weight, the dtype, the rank, the sizes and the elements.
std::string Total::Serialize() const {
  if (!type_.known()) return "";
  std::vector<double> numbers{weight_, static_cast<double>(type_.dtype),
                              static_cast<double>(type_.shape.rank())};
  for (const int64_t size : type_.shape) numbers.push_back(static_cast<double>(size));
  numbers.insert(numbers.end(), elements_.begin(), elements_.end());
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)};
}

void Total::Merge(std::string_view serialized) {
  if (serialized.empty()) return;
  std::vector<double> numbers(serialized.size() / sizeof(double));
  std::memcpy(numbers.data(), serialized.data(), serialized.size());
  auto next = numbers.begin();
  const double weight = *next++;
  TensorType type{static_cast<DType>(static_cast<int>(*next++))};
  for (auto rank = static_cast<int>(*next++); rank > 0; --rank)
    type.shape.Append(static_cast<int64_t>(*next++));
  Combine(type, {next, numbers.end()}, weight);
}

std::vector<double> Total::Elements() const {
  std::vector<double> elements = elements_;
  if (IsWeighted()) {
    for (double& element : elements) element /= weight_;
  }
  return elements;
}

Tensor Total::Result() const {
  Tensor result = Tensor::Uninitialized(type_);
  std::byte* to = result.bytes();
  for (const double element : Elements()) {
    Concerning(Format("'{}' of all the data", variable_), [&] { StoreNumber(element, type_.dtype, to); });
    to += SizeOf(type_.dtype);
  }
  return result;
}

}  // namespace scull::internal
