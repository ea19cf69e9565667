#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <string>
#include <string_view>

#include "scull/error.h"

namespace scull::internal {

inline constexpr std::string_view kDamagedProgram = "the program is cut short or damaged";

// Goes through a serialized message without copying it. take(number, content, whole field) is offered each
// nested message. The fields that it does not take, by returning false, are added to `rest`.
template <typename Taker>
void TakeNestedMessages(std::string_view message, std::string& rest, const Taker& take) {
  using google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(message.data()),
                                                static_cast<int>(message.size()));
  for (size_t start = 0; start < message.size(); start = stream.CurrentPosition()) {
    const uint32_t tag = stream.ReadTag();
    const bool is_nested = WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    int size = 0;
    SCULL_CHECK(is_nested ? stream.ReadVarintSizeAsInt(&size) && stream.Skip(size)
                          : WireFormatLite::SkipField(&stream, tag),
                kDamagedProgram);
    const std::string_view field = message.substr(start, stream.CurrentPosition() - start);
    if (!is_nested || !take(WireFormatLite::GetTagFieldNumber(tag), field.substr(field.size() - size), field))
      rest += field;
  }
}

template <typename Message>
Message& ParseInto(Message& message, std::string_view bytes) {
  SCULL_CHECK(message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())), kDamagedProgram);
  return message;
}

}  // namespace scull::internal
