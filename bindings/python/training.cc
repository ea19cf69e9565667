#include <cstdint>
#include <exception>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "module.h"
#include "scull/evaluate.h"
#include "scull/trainer.h"

namespace scull::python {
namespace {

using namespace nb::literals;

void Start(Trainer* self, const Model& model, const TensorMap& data, const Objective& objective,
           const OptimizerOptions* optimizer, const Model* startup, int64_t batch,
           std::optional<int64_t> epochs, std::optional<int64_t> steps, bool shuffle, uint64_t seed,
           const std::filesystem::path& checkpoint, int threads, Device device, bool allow_tf32) {
  const TrainerOptions options{.objective = objective,
                               .optimizer = optimizer ? std::optional(*optimizer) : std::nullopt,
                               .startup = startup ? std::optional(startup->program) : std::nullopt,
                               .batch = batch,
                               .epochs = epochs,
                               .steps = steps,
                               .shuffle = shuffle,
                               .seed = seed,
                               .checkpoint = checkpoint,
                               .threads = threads,
                               .device = device,
                               .allow_tf32 = allow_tf32,
                               .on_warning = Warn};
  new (self) Trainer(WithoutGil([&] { return Trainer(model, data, options); }));
}

// Python's signal handlers run in `report`. What they or it raise stops training in the ordinary way, which
// saves the checkpoint, and is raised again after that.
void Train(Trainer& self, const nb::callable& report) {
  std::exception_ptr raised;
  RunWithoutGil([&] {
    self.Train([&](const StepReport& step) {
      bool goes_on = false;
      RunWithGil([&] {
        try {
          goes_on = nb::cast<bool>(report(step.step, step.epoch, step.examples, step.loss, step.ends_epoch));
        } catch (const nb::python_error&) {
          raised = std::current_exception();
        }
      });
      return goes_on;
    });
  });
  if (raised) std::rethrow_exception(raised);
}

Scores Score(const Model& model, const TensorMap& data, const Objective& objective, int64_t batch,
             int threads, Device device, bool allow_tf32) {
  const EvaluateOptions options{.objective = objective,
                                .batch = batch,
                                .threads = threads,
                                .device = device,
                                .allow_tf32 = allow_tf32,
                                .on_warning = Warn};
  return WithoutGil([&] { return Evaluate(model, data, options); });
}

}  // namespace

void BindTraining(nb::module_& module) {
  nb::enum_<Criterion>(module, "Criterion")
      .value("own", Criterion::kOwn)
      .value("cross_entropy", Criterion::kCrossEntropy)
      .value("squared_error", Criterion::kSquaredError);
  nb::enum_<Schedule>(module, "Schedule")
      .value("constant", Schedule::kConstant)
      .value("linear", Schedule::kLinear)
      .value("cosine", Schedule::kCosine)
      .value("exponential", Schedule::kExponential);
  nb::class_<Objective>(module, "Objective").def(nb::init<std::string, Criterion, std::string>());
  nb::class_<OptimizerOptions>(module, "Optimizer")
      .def(nb::init<std::string, std::optional<double>, Schedule, double, int64_t, double, double,
                    std::vector<std::string>>(),
           "name"_a, "learning_rate"_a.none(), "schedule"_a, "decay"_a, "warmup_steps"_a, "clip_norm"_a,
           "weight_decay"_a, "freeze"_a);
  nb::class_<Trainer>(module, "Trainer")
      .def("__init__", Start, "model"_a, "data"_a, "objective"_a, "optimizer"_a.none(), "startup"_a.none(),
           "batch"_a, "epochs"_a.none(), "steps"_a.none(), "shuffle"_a, "seed"_a, "checkpoint"_a, "threads"_a,
           "device"_a, "allow_tf32"_a)
      .def("train", Train,
           nb::sig("def train(self, report: collections.abc.Callable[[int, int, int, float, bool], bool], /) "
                   "-> None"))
      .def_prop_ro("steps_done", &Trainer::steps_done)
      .def_prop_ro("total_steps", &Trainer::total_steps)
      .def_prop_ro("trained_parameters", &Trainer::trained_parameters)
      .def("export", [](const Trainer& self) { return WithoutGil([&] { return self.Export(); }); });
  module.def("evaluate", Score);
}

}  // namespace scull::python
