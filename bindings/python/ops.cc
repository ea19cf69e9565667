#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "framework/device_stream.h"
#include "framework/tensor_copy.h"
#include "module.h"
#include "scull/eager.h"
#include "scull/plugin.h"
#include "scull/program_builder.h"

namespace scull::python {
namespace {

using Names = std::vector<std::string>;
using Tensors = std::vector<Tensor>;
// The library converts each to the type that the op declares.
using Attrs = std::map<std::string, std::variant<bool, int64_t, double, std::string, std::vector<bool>,
                                                 std::vector<int64_t>, std::vector<double>, Names>>;

AttributeMap Convert(const Attrs& attrs) {
  AttributeMap converted;
  for (const auto& entry : attrs)
    std::visit([&](const auto& value) { converted.emplace(entry.first, value); }, entry.second);
  return converted;
}

void BindBuilder(nb::module_& module) {
  nb::class_<ProgramBuilder>(module, "ProgramBuilder")
      .def(nb::init())
      .def("feed",
           [](ProgramBuilder& self, const std::string& name, DType dtype, const std::vector<int64_t>& shape,
              int lod_level) { return self.Feed(name, dtype, Shape(shape), lod_level); })
      .def("parameter",
           [](ProgramBuilder& self, const std::string& name, const Tensor& value) {
             return self.Parameter(name, internal::CopyTo(Device::kCpu, value));
           })
      .def("call",
           [](ProgramBuilder& self, const std::string& type, const SlotMap& inputs, const Attrs& attrs,
              const std::string& name) { return self.Call(type, inputs, Convert(attrs), name); })
      .def("append",
           [](ProgramBuilder& self, const std::string& type, const SlotMap& inputs, const SlotMap& outputs,
              const Attrs& attrs) { self.Append({type, inputs, outputs, Convert(attrs)}); })
      .def("type_of",
           [](const ProgramBuilder& self, const std::string& name) {
             const TensorType& type = self.TypeOf(name);
             SCULL_CHECK(type.known(), "only a run can tell the rank of '{}'", name);
             return Declare(type);
           })
      .def("build", [](ProgramBuilder copy, const Names& fetches) {
        for (const std::string& name : fetches) copy.Fetch(name);
        return copy.Build();
      });
}

template <typename Class>
void Start(Class* self, Device device, int threads, uint64_t seed, bool reference_kernels,
           std::optional<size_t> max_memory) {
  new (self) Class({.device = device,
                    .threads = threads,
                    .seed = seed,
                    .reference_kernels = reference_kernels,
                    .max_memory = max_memory});
}

void BindEager(nb::module_& module) {
  nb::class_<Eager>(module, "Eager")
      .def("__init__", Start<Eager>)
      .def("call",
           [](Eager& self, const std::string& type, const TensorSlots& inputs, const Attrs& attrs) {
             return WithoutGil([&] { return self.Call(type, inputs, Convert(attrs)); });
           })
      .def("call_for", [](Eager& self, const Names& outputs, const std::string& type,
                          const TensorSlots& inputs, const Attrs& attrs) {
        return WithoutGil([&] { return self.CallFor(outputs, type, inputs, Convert(attrs)); });
      });
  nb::class_<Tape, Eager>(module, "Tape")
      .def("__init__", Start<Tape>)
      .def("gradients", [](Tape& self, const Tensors& of, const Tensors& wrt, const Tensors& weights) {
        return WithoutGil([&] { return self.Gradients(of, wrt, weights); });
      });
}

}  // namespace

void BindOps(nb::module_& module) {
  BindBuilder(module);
  BindEager(module);
  module.def("use_gpu", UseGpu);
  module.def("chosen_gpu", internal::ChosenGpu);
  module.def("load_plugin",
             [](const std::filesystem::path& library) { RunWithoutGil([&] { LoadPlugin(library); }); });
}

}  // namespace scull::python
