#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

#include "framework/tensor_copy.h"
#include "module.h"
#include "scull/model_io.h"
#include "scull/transforms.h"

namespace scull::python {
namespace {

using Names = std::vector<std::string>;
using Path = std::filesystem::path;

auto ListFeeds(const Model& model) {
  std::vector<std::tuple<std::string, DeclaredType>> feeds;
  feeds.reserve(model.program.feeds.size());
  const auto& vars = model.program.blocks[0].vars;
  for (const std::string& name : model.program.feeds)
    feeds.emplace_back(name, Declare(vars.contains(name) ? vars.at(name).type : TensorType()));
  return feeds;
}

// The values are copied, as a plan that has packed some would see only a part of a later change.
Model WithParameters(Model model, const TensorMap& values) {
  const auto& vars = model.program.blocks[0].vars;
  for (const auto& [name, value] : values) {
    SCULL_CHECK(vars.contains(name) && vars.at(name).is_parameter, "the model has no parameter '{}'", name);
    const TensorType& declared = vars.at(name).type;
    SCULL_CHECK(value.dtype() == declared.dtype && Agree(value.shape(), declared.shape),
                "parameter '{}' must be {}, not {}", name, declared, value.type());
    model.parameters[name] = internal::CopyTo(Device::kCpu, value);
  }
  return model;
}

Model Pruned(const Model& model, const Names& fetches) {
  Model part{Prune(model.program, fetches), model.parameters};
  std::erase_if(part.parameters,
                [&](const auto& entry) { return !part.program.blocks[0].vars.contains(entry.first); });
  return part;
}

Model WithGradients(const Model& model, const Names& of, const Names& wrt) {
  return {AppendBackward(model.program, of, wrt), model.parameters};
}

Path Save(const Model& model, const Path& path) {
  return WithoutGil([&] { return SaveModel(model, path); });
}

Model Load(const Path& path, const Path& parameter_file, bool require_parameters) {
  return WithoutGil([&] { return LoadModel(path, {parameter_file, require_parameters}); });
}

Model LoadFromMemory(const nb::bytes& program, const nb::bytes& parameters) {
  const std::string_view program_view(program.c_str(), program.size());
  const std::string_view parameters_view(parameters.c_str(), parameters.size());
  return WithoutGil([&] { return LoadModelFromMemory(program_view, parameters_view); });
}

}  // namespace

void BindModels(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_prop_ro("feeds", ListFeeds)
      .def_prop_ro("fetches", [](const Model& self) { return self.program.fetches; })
      .def_prop_ro("parameters", [](const Model& self) { return self.parameters; })
      .def("with_parameters", WithParameters)
      .def("prune", Pruned)
      .def("in_test_mode", [](const Model& self) { return Model{InTestMode(self.program), self.parameters}; })
      .def("with_gradients", WithGradients)
      .def("save", Save);
  module.def("load_model", Load).def("load_model_from_memory", LoadFromMemory);
}

}  // namespace scull::python
