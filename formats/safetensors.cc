#include "formats/safetensors.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "formats/json.h"
#include "formats/output_file.h"
#include "framework/limits.h"
#include "framework/messages.h"
#include "framework/tensor_access.h"

namespace scull::internal {
namespace {

constexpr std::string_view kMetadataKey = "__metadata__";

struct DTypeName {
  DType dtype;
  std::string_view name;
};

constexpr auto kDTypeNames = std::to_array<DTypeName>({
    {DType::kBool, "BOOL"},
    {DType::kInt8, "I8"},
    {DType::kInt16, "I16"},
    {DType::kInt32, "I32"},
    {DType::kInt64, "I64"},
    {DType::kUInt8, "U8"},
    {DType::kUInt16, "U16"},
    {DType::kUInt32, "U32"},
    {DType::kUInt64, "U64"},
    {DType::kFloat16, "F16"},
    {DType::kBFloat16, "BF16"},
    {DType::kFloat32, "F32"},
    {DType::kFloat64, "F64"},
    {DType::kComplex64, "C64"},
});

// One array of the header. Its offsets count bytes from the header's end.
struct Entry {
  std::string name;
  TensorType type;
  int64_t begin;
  int64_t end;
};

void CheckHeaderSize(uint64_t size) {
  CheckLimit(size, kMostSafetensorsHeaderBytes, "bytes of a safetensors header");
}

// Readers disagree on which of two equal keys counts, so neither does.
std::vector<Json> UniqueMembers(const Json& object) {
  std::set<std::string_view> keys;
  std::vector<Json> members;
  for (const auto [key, value] : object.Members()) {
    SCULL_CHECK(keys.insert(key).second, "the header has the key \"{}\" twice", key);
    members.push_back({value, key});
  }
  return members;
}

std::vector<int64_t> ParseCounts(const Json& list) {
  std::vector<int64_t> counts;
  list.ForEachItem([&](const Json& item) {
    SCULL_CHECK(item.value.is_int64() && item.Int() >= 0, "\"{}\" must hold integers from 0 to 2^63 - 1",
                list.key);
    counts.push_back(item.Int());
  });
  return counts;
}

Entry ParseEntry(const Json& json) {
  UniqueMembers(json);
  const std::string_view dtype = json["dtype"].Text();
  const auto* known = std::ranges::find(kDTypeNames, dtype, &DTypeName::name);
  SCULL_CHECK(known != kDTypeNames.end(), "the dtype {} is not supported", dtype);
  const TensorType type{known->dtype, Shape(ParseCounts(json["shape"]))};
  const std::vector<int64_t> offsets = ParseCounts(json["data_offsets"]);
  SCULL_CHECK(offsets.size() == 2, "\"data_offsets\" must hold a start and an end");
  const size_t bytes = TensorAccess::WithoutMemory(type).byte_size();
  SCULL_CHECK(std::cmp_equal(offsets[1] - offsets[0], bytes),
              "{} takes {} bytes, but its offsets are {} and {}", type, bytes, offsets[0], offsets[1]);
  return {std::string(json.key), type, offsets[0], offsets[1]};
}

// Returns the entries in the order of their elements.
std::vector<Entry> ReadHeader(ByteSource& source, std::map<std::string, std::string>& metadata) {
  const auto size = source.ReadValue<uint64_t>("the header");
  CheckHeaderSize(size);
  const std::string text = source.ReadString(size, "the header");

  simdjson::dom::parser parser;
  std::vector<Entry> entries;
  for (const Json& member : UniqueMembers(Json::Parse(text, parser))) {
    if (member.key != kMetadataKey) {
      entries.push_back(Concerning(Format("tensor '{}'", member.key), [&] { return ParseEntry(member); }));
    } else if (!member.value.is_null()) {
      Concerning(kMetadataKey, [&] {
        for (const Json& note : UniqueMembers(member)) metadata.emplace(note.key, note.Text());
      });
    }
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  return entries;
}

void CheckTiling(const std::vector<Entry>& entries, const ByteSource& data) {
  int64_t end = 0;
  for (const Entry& entry : entries) {
    SCULL_CHECK(entry.begin == end, "tensor '{}' starts at offset {} instead of {}, so {}", entry.name,
                entry.begin, end, entry.begin < end ? "it overlaps another" : "there is a hole before it");
    end = entry.end;
  }
  data.Require(end, "the data");
  SCULL_CHECK(std::cmp_equal(data.remaining(), end), "{} bytes follow the last tensor",
              data.remaining() - end);
}

Tensor ReadArray(const Entry& entry, ByteSource& data) {
  Tensor array = Tensor::Uninitialized(entry.type);
  data.Read(array.bytes(), array.byte_size(), "the data");
  const auto is_truth_value = [](std::byte element) { return element <= std::byte{1}; };
  SCULL_CHECK(array.dtype() != DType::kBool ||
                  std::ranges::all_of(std::span(array.bytes(), array.byte_size()), is_truth_value),
              "tensor '{}' has a bool that is neither 0 nor 1", entry.name);
  return array;
}

nlohmann::json SpellEntry(const std::string& name, const Tensor& array, size_t offset) {
  SCULL_CHECK(name != kMetadataKey, "safetensors reserves this name");
  const auto* known = std::ranges::find(kDTypeNames, array.dtype(), &DTypeName::dtype);
  SCULL_CHECK(known != kDTypeNames.end(), "safetensors has no dtype {}", array.dtype());
  return {{"dtype", known->name},
          {"shape", std::vector(array.shape().begin(), array.shape().end())},
          {"data_offsets", {offset, offset + array.byte_size()}}};
}

std::string Dump(const nlohmann::json& json) try {
  return json.dump();
} catch (const nlohmann::json::type_error&) {
  Fail("JSON can hold no text but UTF-8");
}

void Write(const NamedArrays& content, std::ostream& out) {
  // With the widest elements first and the header padded, each array is aligned for readers that map the
  // file.
  std::multimap<size_t, const TensorMap::value_type*, std::greater<>> ordered;
  for (const auto& named : content.arrays) ordered.emplace(SizeOf(named.second.dtype()), &named);

  nlohmann::json members = nlohmann::json::object();
  if (!content.metadata.empty()) members[std::string(kMetadataKey)] = content.metadata;
  size_t offset = 0;
  for (const auto& slot : ordered) {
    const std::string& name = slot.second->first;
    const Tensor& array = slot.second->second;
    members[name] = Concerning(Format("tensor '{}'", name), [&] { return SpellEntry(name, array, offset); });
    offset += array.byte_size();
  }
  std::string header = Dump(members);
  header.append(-header.size() % sizeof(uint64_t), ' ');
  CheckHeaderSize(header.size());

  WriteValue<uint64_t>(header.size(), out);
  out << header;
  for (const auto& [width, named] : ordered) {
    WriteBytes(named->second.To(Device::kCpu).bytes(), named->second.byte_size(), out);
  }
}

}  // namespace

NamedArrays ReadSafetensors(ByteSource& source) {
  NamedArrays content;
  const std::vector<Entry> entries = ReadHeader(source, content.metadata);
  CheckTiling(entries, source);
  for (const Entry& entry : entries) content.arrays[entry.name] = ReadArray(entry, source);
  return content;
}

void WriteSafetensorsFile(const NamedArrays& content, const std::filesystem::path& path) {
  WriteFile(path, [&](std::ostream& out) { Write(content, out); });
}

}  // namespace scull::internal
