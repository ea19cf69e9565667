#include "tools/cli/pictures/picture_data.h"

#include <numeric>
#include <set>

#include "framework/messages.h"
#include "framework/split_mix.h"
#include "scull/cpu_context.h"
#include "tools/cli/flags.h"
#include "tools/cli/pictures/picture_flags.h"
#include "tools/cli/ranks.h"
#include "training/criteria.h"
#include "training/head.h"
#include "training/streamed_rows.h"

namespace scull::cli {
namespace {

using Names = std::vector<std::string>;
using Pictures = std::vector<LabelledPicture>;

template <typename Work>
void InParallel(size_t count, const Work& work) {
  thread_local CpuContext cpu(ChosenThreadsOfRank());
  cpu.ParallelFor(static_cast<int64_t>(count), 1, [&](const Part& part) {
    for (int64_t i = part.begin; i < part.end; ++i) work(i);
  });
}

std::unordered_map<std::string, int64_t> IndexNames(const Names& names) {
  std::unordered_map<std::string, int64_t> indices;
  // As in PaddleOCR, the later of two equal entries counts.
  for (int64_t i = 0; i < std::ssize(names); ++i) indices[names[i]] = i;
  return indices;
}

// For each name, its place among the old ones, or -1.
std::vector<int64_t> FindOrigins(const Names& names, const Names& old) {
  const auto indices = IndexNames(old);
  std::vector<int64_t> origins;
  for (const std::string& name : names) origins.push_back(indices.contains(name) ? indices.at(name) : -1);
  return origins;
}

Names AroundDictionary(Names dictionary, bool has_space) {
  dictionary.insert(dictionary.begin(), "");
  if (has_space) dictionary.emplace_back(" ");
  return dictionary;
}

Names ReadDictionary() {
  Names characters = ReadLines(ValuesOf("dictionary").back());
  while (!characters.empty() && characters.back().empty()) characters.pop_back();
  return characters;
}

// Reads each file, and returns the size that all give and a hash of their pixels. Names several that fail.
std::pair<Size, std::string> Examine(const Pictures& pictures, const Recipe& recipe, bool has_masks) {
  constexpr size_t kMostNamed = 10;
  std::vector<std::pair<Size, size_t>> findings(pictures.size());
  Names failures(pictures.size());
  InParallel(pictures.size(), [&](int64_t i) {
    const auto hash = [](const Picture& picture) {
      return std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(picture.pixels.data()), picture.pixels.size()});
    };
    try {
      const Picture picture = ReadPicture(pictures[i].picture);
      findings[i] = {Concerning(pictures[i].picture.string(),
                                [&] { return recipe.Result({picture.height, picture.width}); }),
                     hash(picture)};
      if (!has_masks) return;
      const Picture mask = ReadMask(pictures[i].mask);
      SCULL_CHECK(mask.height == picture.height && mask.width == picture.width,
                  "{} has {} by {} pixels, but its picture has {} by {}", pictures[i].mask.string(),
                  mask.width, mask.height, picture.width, picture.height);
      findings[i].second ^= SplitMix(0, hash(mask));
    } catch (const Error& error) {
      failures[i] = error.what();
    }
  });
  std::erase(failures, "");
  SCULL_CHECK(failures.empty(), "{} of the {} pictures cannot be used:\n  {}", failures.size(),
              pictures.size(),
              Join(std::span(failures).first(std::min(failures.size(), kMostNamed)), "\n  "));
  uint64_t hash = 0;
  for (size_t i = 0; i < pictures.size(); ++i) {
    SCULL_CHECK(findings[i].first == findings[0].first,
                "a batch needs inputs of one size, but {} and {} give different ones. Give --size",
                pictures[0].picture.string(), pictures[i].picture.string());
    hash = SplitMix(hash, findings[i].second);
  }
  return {findings[0].first, std::to_string(hash)};
}

// A tensor whose row i is what write(picture i, to) gives.
template <typename T>
Tensor StreamRows(const Pictures& pictures, const Shape& row, const std::string& fingerprint,
                  const std::function<void(const LabelledPicture&, T*)>& write) {
  const auto read = [pictures, write, size = row.Count()](std::span<const int64_t> rows, std::byte* to) {
    InParallel(rows.size(),
               [&](int64_t i) { write(pictures[rows[i]], reinterpret_cast<T*>(to) + i * size); });
  };
  return internal::StreamedTensor({DTypeOf<T>(), Shape{std::ssize(pictures)}.Append(row)},
                                  {fingerprint, read});
}

// Files can change while training goes on.
const Picture& CheckSize(const Picture& picture, const Recipe& recipe, Size size,
                         const std::filesystem::path& path) {
  SCULL_CHECK(recipe.Result({picture.height, picture.width}) == size, "{} has changed its size",
              path.string());
  return picture;
}

}  // namespace

PictureData::PictureData(Model& model, ModelCard& card, const Objective& objective)
    : model_(model), card_(card), objective_(objective) {
  feed_ = FindPictureFeed(model.program);
  recipe_ = ChosenRecipe(card, feed_, model.program.blocks[0].vars.at(feed_).type,
                         objective.criterion == Criterion::kCtc);
  recipe_.may_widen = false;
  if (IsGiven("dictionary") && card.dictionary().empty()) card.SetDictionary(ReadDictionary());
}

Names PictureData::ListClasses() const {
  if (objective_.criterion != Criterion::kCtc) return card_.classes();
  const Names dictionary = card_.dictionary();
  return AroundDictionary(
      dictionary, internal::CountClasses(model_, internal::FindScoredOutput(model_.program, objective_)) >
                      std::ssize(dictionary) + 1);
}

void PictureData::FitHead(const Pictures& pictures) {
  if (objective_.criterion == Criterion::kCtc) return FitDictionary(pictures);
  if (objective_.criterion == Criterion::kCrossEntropy && pictures[0].mask.empty()) FitClasses(pictures);
}

void PictureData::FitClasses(const Pictures& pictures) {
  std::set<std::string> distinct;
  for (const LabelledPicture& picture : pictures) distinct.insert(picture.label);
  const Names names(distinct.begin(), distinct.end());
  SCULL_CHECK(
      names.size() >= 2 && !names[0].empty(),
      "a classifier needs a folder for each of two or more classes, or a list with a class on each line");
  const std::string output = internal::FindScoredOutput(model_.program, objective_);
  const std::vector<int64_t> origins = FindOrigins(names, ListClasses());
  const bool are_known = std::ranges::count(origins, -1) == 0;
  if (are_known && !FLAGS_new_head) return;
  internal::ReplaceHead(model_, output, std::vector<int64_t>(names.size(), -1), FLAGS_seed);
  card_.SetClasses(names);
}

void PictureData::FitDictionary(const Pictures& pictures) {
  const std::string output = internal::FindScoredOutput(model_.program, objective_);
  Names old = ListClasses();
  if (card_.dictionary().empty() || std::ssize(old) != internal::CountClasses(model_, output)) old.clear();
  Names dictionary = IsGiven("dictionary") ? ReadDictionary() : card_.dictionary();
  if (!old.empty() && dictionary == card_.dictionary() && !FLAGS_new_head) return;
  if (!IsGiven("dictionary")) {
    std::set<std::string> characters;
    for (const LabelledPicture& picture : pictures) {
      for (const std::string& character : SplitIntoCharacters(picture.label)) characters.insert(character);
    }
    characters.erase(" ");
    dictionary.assign(characters.begin(), characters.end());
  }
  // The characters that the model knows keep their weights. The blank is the first class in any case.
  std::vector<int64_t> origins = FindOrigins(AroundDictionary(dictionary, true), old);
  origins[0] = 0;
  internal::ReplaceHead(model_, output, origins, FLAGS_seed);
  card_.SetDictionary(dictionary);
}

Tensor PictureData::Encode(const Pictures& pictures) const {
  const bool is_text = objective_.criterion == Criterion::kCtc;
  SCULL_CHECK(is_text || objective_.criterion == Criterion::kCrossEntropy,
              "pictures with classes need a cross entropy, and those with texts a CTC loss");
  SCULL_CHECK(!(is_text ? card_.dictionary() : card_.classes()).empty(), "the model has no {} with its {}",
              ModelCard::kFileName, is_text ? "dictionary. Give --dictionary" : "classes");
  const auto indices = IndexNames(ListClasses());
  std::vector<Names> labels;
  size_t longest = 1;
  for (const LabelledPicture& picture : pictures)
    longest = std::max(
        longest,
        labels.emplace_back(is_text ? SplitIntoCharacters(picture.label) : Names{picture.label}).size());
  std::vector<int64_t> codes(pictures.size() * longest, -1);
  for (size_t i = 0; i < pictures.size(); ++i) {
    for (size_t at = 0; at < labels[i].size(); ++at) {
      SCULL_CHECK(indices.contains(labels[i][at]), "{}: '{}' is not {}",
                  pictures[i].place.empty() ? pictures[i].picture.string() : pictures[i].place, labels[i][at],
                  is_text ? "in the dictionary. With --new-head, training makes one from the texts"
                          : "among the model's classes");
      codes[i * longest + at] = indices.at(labels[i][at]);
    }
  }
  return Tensor::From(codes, {std::ssize(pictures), static_cast<int64_t>(longest)});
}

TensorMap PictureData::Stream(const Pictures& pictures) const {
  const bool has_masks = objective_.criterion != Criterion::kCtc && !pictures[0].mask.empty();
  const bool has_labels = objective_.criterion != Criterion::kOwn && !has_masks;
  TensorMap data;
  if (has_labels) data[objective_.label] = Encode(pictures);
  const auto [size, hash] = Examine(pictures, recipe_, has_masks);
  const std::string fingerprint = hash + card_.Spell();
  data[feed_] =
      StreamRows<float>(pictures, {recipe_.channels(), size.height, size.width}, fingerprint,
                        [recipe = recipe_, size](const LabelledPicture& each, float* to) {
                          recipe.Apply(CheckSize(ReadPicture(each.picture), recipe, size, each.picture), to);
                        });
  if (!has_masks) return data;
  data[objective_.label] = StreamRows<int64_t>(
      pictures, {size.height, size.width}, fingerprint,
      [recipe = recipe_, size, padding = objective_.ignore.value_or(0)](const LabelledPicture& each,
                                                                        int64_t* to) {
        recipe.ApplyToMask(CheckSize(ReadMask(each.mask), recipe, size, each.mask), padding, to);
      });
  return data;
}

}  // namespace scull::cli
