#pragma once

#include "scull/objective.h"
#include "scull/program.h"
#include "tools/cli/pictures/model_card.h"
#include "tools/cli/pictures/picture_lists.h"

namespace scull::cli {

// Turns labelled pictures into the data of a model. The pictures stay on disk, and are read for each batch.
class PictureData {
 public:
  PictureData(Model& model, ModelCard& card, const Objective& objective);

  // Gives the model a new head, and its card the classes or the dictionary, unless they suit these pictures.
  void FitHead(const std::vector<LabelledPicture>& pictures);
  // Reads each picture once, so that a damaged one is named now.
  TensorMap Stream(const std::vector<LabelledPicture>& pictures) const;

 private:
  void FitClasses(const std::vector<LabelledPicture>& pictures);
  void FitDictionary(const std::vector<LabelledPicture>& pictures);
  // The names of the head's classes: with CTC the blank, the dictionary, and a space if there is room for
  // one.
  std::vector<std::string> ListClasses() const;
  Tensor Encode(const std::vector<LabelledPicture>& pictures) const;

  Model& model_;
  ModelCard& card_;
  const Objective objective_;
  std::string feed_;
  Recipe recipe_;
};

}  // namespace scull::cli
