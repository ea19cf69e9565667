#include <utility>

#include "bindings/paddle/cpp/compiled_model.h"
#include "bindings/paddle/cpp/data_types.h"
#include "bindings/paddle/cpp/variable.h"
#include "paddle_predictor.h"
#include "scull/session.h"

namespace paddle_infer {
namespace {

using scull::PaddleModel;
using scull::PaddleVariable;
using Declarations = std::vector<PaddleModel::Declaration>;
using Variables = std::map<std::string, std::shared_ptr<PaddleVariable>>;

Variables MakeVariables(const Declarations& declarations, PaddleVariable::Role role) {
  Variables variables;
  for (const auto& [name, type] : declarations)
    variables[name] = std::make_shared<PaddleVariable>(name, role);
  return variables;
}

std::unique_ptr<Tensor> HandleTo(const std::string& name, const Variables& variables, std::string_view role) {
  if (const auto found = variables.find(name); found != variables.end())
    return std::make_unique<Tensor>(found->second);
  std::string names;
  for (const auto& [other, variable] : variables) names += (names.empty() ? "" : ", ") + other;
  scull::Fail("there is no {} '{}'; the model has [{}]", role, name, names);
}

std::vector<std::string> NamesOf(const Declarations& declarations) {
  std::vector<std::string> names;
  names.reserve(declarations.size());
  for (const auto& [name, type] : declarations) names.push_back(name);
  return names;
}

std::map<std::string, std::vector<int64_t>> ShapesOf(const Declarations& declarations) {
  std::map<std::string, std::vector<int64_t>> shapes;
  for (const auto& [name, type] : declarations) shapes[name].assign(type.shape.begin(), type.shape.end());
  return shapes;
}

std::map<std::string, DataType> TypesOf(const Declarations& declarations) {
  std::map<std::string, DataType> types;
  for (const auto& [name, type] : declarations) types[name] = scull::ToPaddle(type.dtype);
  return types;
}

}  // namespace

struct Predictor::State {
  State(PaddleModel compiled, void* stream)
      : model(std::move(compiled)),
        session(model.plan, {.threads = model.threads, .cuda_stream = static_cast<CUstream_st*>(stream)}) {}

  const PaddleModel model;
  scull::Session session;
  const Variables inputs = MakeVariables(model.inputs, PaddleVariable::Role::kInput);
  const Variables outputs = MakeVariables(model.outputs, PaddleVariable::Role::kOutput);
};

Predictor::Predictor(const Config& config)
    : Predictor(std::make_unique<State>(scull::CompileModel(config), config.GetExecStream())) {}
Predictor::Predictor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Predictor::~Predictor() = default;

std::unique_ptr<Predictor> Predictor::Clone(void* stream) const {
  return std::unique_ptr<Predictor>(new Predictor(std::make_unique<State>(state_->model, stream)));
}

std::vector<std::string> Predictor::GetInputNames() const { return NamesOf(state_->model.inputs); }
std::vector<std::string> Predictor::GetOutputNames() const { return NamesOf(state_->model.outputs); }

std::map<std::string, std::vector<int64_t>> Predictor::GetInputTensorShape() const {
  return ShapesOf(state_->model.inputs);
}
std::map<std::string, std::vector<int64_t>> Predictor::GetOutputTensorShape() const {
  return ShapesOf(state_->model.outputs);
}

std::map<std::string, DataType> Predictor::GetInputTypes() const { return TypesOf(state_->model.inputs); }
std::map<std::string, DataType> Predictor::GetOutputTypes() const { return TypesOf(state_->model.outputs); }

std::unique_ptr<Tensor> Predictor::GetInputHandle(const std::string& name) {
  return HandleTo(name, state_->inputs, "input");
}

std::unique_ptr<Tensor> Predictor::GetOutputHandle(const std::string& name) {
  return HandleTo(name, state_->outputs, "output");
}

bool Predictor::Run() {
  // Their memory stays, since an input may share it.
  for (const auto& [name, output] : state_->outputs) output->Forget();
  scull::TensorMap feeds;
  for (const std::string& name : state_->model.plan.feeds()) {
    PaddleVariable& input = *state_->inputs.at(name);
    feeds[name] = input.Naming([&] { return input.Value(); });
  }
  for (auto& [name, result] : state_->session.Run(feeds))
    state_->outputs.at(name)->Receive(std::move(result));
  return true;
}

void Predictor::ClearIntermediateTensor() { state_->session.Trim(); }

uint64_t Predictor::TryShrinkMemory() {
  state_->session.Trim();
  return 0;
}

std::shared_ptr<Predictor> CreatePredictor(const Config& config) {
  return std::make_shared<Predictor>(config);
}

namespace services {

PredictorPool::PredictorPool(const Config& config, size_t size) {
  SCULL_CHECK(size > 0, "a pool needs at least one predictor");
  predictors_.reserve(size);
  predictors_.push_back(std::make_unique<Predictor>(config));
  while (predictors_.size() < size) predictors_.push_back(predictors_.front()->Clone());
}

Predictor* PredictorPool::Retrieve(size_t index) {
  SCULL_CHECK(index < predictors_.size(), "there is no predictor {}; the pool has {}", index,
              predictors_.size());
  return predictors_[index].get();
}

}  // namespace services
}  // namespace paddle_infer
