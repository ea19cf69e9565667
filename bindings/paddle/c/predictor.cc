#include "bindings/paddle/c/arrays.h"
#include "bindings/paddle/c/boundary.h"
#include "bindings/paddle/c/handles.h"

using namespace scull::paddle_c;
using paddle_infer::Predictor;

namespace {

template <typename Work>
auto With(PD_Predictor* predictor, const Work& work) {
  return Guard([&] { return work(*NotNull(predictor, "the predictor")->value); });
}

PD_IOInfos* NewInfos(const std::vector<std::string>& names,
                     const std::map<std::string, std::vector<int64_t>>& shapes,
                     const std::map<std::string, paddle_infer::DataType>& types) {
  std::vector<Declaration> declarations;
  declarations.reserve(names.size());
  for (const std::string& name : names)
    declarations.push_back({name, shapes.at(name), CodeOf(types.at(name))});
  return NewArray(declarations);
}

}  // namespace

PD_Predictor* PD_PredictorCreate(PD_Config* config) {
  return Guard([&] {
    SCULL_CHECK(NotNull(config, "the config")->failure.empty(), "setting the config failed: {}",
                config->failure);
    return new PD_Predictor{paddle_infer::CreatePredictor(config->value)};
  });
}

PD_Predictor* PD_PredictorClone(PD_Predictor* predictor) {
  return With(predictor, [](Predictor& value) { return new PD_Predictor{value.Clone()}; });
}

void PD_PredictorDestroy(PD_Predictor* predictor) { delete predictor; }

size_t PD_PredictorGetInputNum(PD_Predictor* predictor) {
  return With(predictor, [](Predictor& value) { return value.GetInputNames().size(); });
}

size_t PD_PredictorGetOutputNum(PD_Predictor* predictor) {
  return With(predictor, [](Predictor& value) { return value.GetOutputNames().size(); });
}

PD_OneDimArrayCstr* PD_PredictorGetInputNames(PD_Predictor* predictor) {
  return With(predictor, [](Predictor& value) { return NewArray(value.GetInputNames()); });
}

PD_OneDimArrayCstr* PD_PredictorGetOutputNames(PD_Predictor* predictor) {
  return With(predictor, [](Predictor& value) { return NewArray(value.GetOutputNames()); });
}

PD_IOInfos* PD_PredictorGetInputInfos(PD_Predictor* predictor) {
  return With(predictor, [](Predictor& value) {
    return NewInfos(value.GetInputNames(), value.GetInputTensorShape(), value.GetInputTypes());
  });
}

PD_IOInfos* PD_PredictorGetOutputInfos(PD_Predictor* predictor) {
  return With(predictor, [](Predictor& value) {
    return NewInfos(value.GetOutputNames(), value.GetOutputTensorShape(), value.GetOutputTypes());
  });
}

PD_Tensor* PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name) {
  return With(predictor, [&](Predictor& value) {
    return new PD_Tensor{*value.GetInputHandle(NotNull(name, "the name")), predictor->failures};
  });
}

PD_Tensor* PD_PredictorGetOutputHandle(PD_Predictor* predictor, const char* name) {
  return With(predictor, [&](Predictor& value) {
    return new PD_Tensor{*value.GetOutputHandle(NotNull(name, "the name")), nullptr};
  });
}

PD_Bool PD_PredictorRun(PD_Predictor* predictor) {
  return With(predictor, [&](Predictor& value) {
    for (const auto& [part, failure] : *predictor->failures)
      SCULL_CHECK(failure.empty(), "setting the input '{}' failed: {}", part.first, failure);
    return value.Run();
  });
}

void PD_PredictorClearIntermediateTensor(PD_Predictor* predictor) {
  With(predictor, [](Predictor& value) { value.ClearIntermediateTensor(); });
}

uint64_t PD_PredictorTryShrinkMemory(PD_Predictor* predictor) {
  return With(predictor, [](Predictor& value) { return value.TryShrinkMemory(); });
}
