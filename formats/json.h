#pragma once

#include <simdjson.h>

#include "framework/limits.h"

namespace scull::internal {

// A parsed value that knows its key, so that asking it for what it is not throws an Error that names it.
struct Json {
  // The value lives as long as the parser.
  static Json Parse(std::string_view text, simdjson::dom::parser& parser) {
    Json root;
    auto error = parser.allocate(text.size(), kDeepestJson + 1);  // It counts the innermost value too.
    if (error == simdjson::SUCCESS) error = parser.parse(text.data(), text.size()).get(root.value);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error == simdjson::DEPTH_ERROR) CheckLimit(kDeepestJson + 1, kDeepestJson, "levels of nested JSON");
    SCULL_CHECK(error == simdjson::SUCCESS, "the JSON is cut short or damaged: {}",
                simdjson::error_message(error));
    return root;
  }

  template <typename T>
  T As(std::string_view kind) const {
    T result{};
    SCULL_CHECK(value.get(result) == simdjson::SUCCESS, "\"{}\" is not {}", key, kind);
    return result;
  }
  bool Bool() const { return value.is_int64() ? Int() != 0 : As<bool>("true or false"); }
  int64_t Int() const { return As<int64_t>("an integer"); }
  double Real() const { return value.is_bool() ? (Bool() ? 1 : 0) : As<double>("a number"); }
  std::string_view Text() const { return As<std::string_view>("a string"); }
  simdjson::dom::object Members() const { return As<simdjson::dom::object>("an object"); }
  simdjson::dom::array Items() const { return As<simdjson::dom::array>("a list"); }

  bool Has(std::string_view name) const { return Members()[name].error() == simdjson::SUCCESS; }
  Json operator[](std::string_view name) const {
    Json member{{}, name};
    SCULL_CHECK(Members()[name].get(member.value) == simdjson::SUCCESS, "\"{}\" is missing", name);
    return member;
  }
  Json Item(size_t index) const {
    Json item{{}, key};
    SCULL_CHECK(Items().at(index).get(item.value) == simdjson::SUCCESS, "\"{}\" has {} items, but needs {}",
                key, Items().size(), index + 1);
    return item;
  }
  template <typename Visitor>
  void ForEachItem(const Visitor& visit) const {
    for (const simdjson::dom::element item : Items()) visit(Json{item, key});
  }

  simdjson::dom::element value{};
  std::string_view key = "the document";
};

}  // namespace scull::internal
