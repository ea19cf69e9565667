// A client in C++11 that prints what it sees. test_sequences.py builds it for Paddle and for scull, and
// writes its model, which doubles `x` and looks up `words`.
#include <fstream>
#include <functional>
#include <iostream>
#include <sstream>

#include "paddle_inference_api.h"

namespace {

using paddle_infer::Config;
using paddle_infer::PlaceType;
using paddle_infer::Predictor;
using paddle_infer::Tensor;

std::ofstream out;

template <typename T>
std::ostream& operator<<(std::ostream& stream, const std::vector<T>& items) {
  stream << '[';
  for (const T& item : items) stream << ' ' << item;
  return stream << " ]";
}

template <typename T>
std::ostream& operator<<(std::ostream& stream, const std::map<std::string, T>& items) {
  for (const auto& item : items) stream << item.first << '=' << item.second << ' ';
  return stream;
}

#define SHOW(value) (out << #value ": " << (value) << '\n')

void ShowOutcome(const char* code, const std::function<void()>& call) {
  try {
    call();
    out << code << " works\n";
  } catch (const std::exception&) {
    out << code << " throws\n";
  }
}

#define TRY(...) ShowOutcome(#__VA_ARGS__, [&] { __VA_ARGS__; })

void Show(const Tensor& tensor) {
  size_t count = 1;
  for (const int size : tensor.shape()) count *= size;
  std::vector<float> elements(count);
  tensor.CopyToCpu(elements.data());
  out << tensor.name() << ": type " << tensor.type() << ", place " << static_cast<int>(tensor.place())
      << ", shape " << tensor.shape() << ", LoD " << tensor.lod() << ", " << elements << '\n';
}

void ShowOutputs(Predictor& predictor) {
  for (const std::string& name : predictor.GetOutputNames()) Show(*predictor.GetOutputHandle(name));
}

void SetX(Predictor& predictor, const std::vector<float>& elements, int width = 2) {
  const auto x = predictor.GetInputHandle("x");
  x->Reshape({static_cast<int>(elements.size()) / width, width});
  x->CopyFromCpu(elements.data());
}

void SetWords(Predictor& predictor, const std::vector<int64_t>& ids, const std::vector<size_t>& offsets) {
  const auto words = predictor.GetInputHandle("words");
  words->SetLoD({offsets});
  words->Reshape({static_cast<int>(ids.size()), 1});
  words->CopyFromCpu(ids.data());
}

void Feed(Predictor& predictor) {
  SetX(predictor, {1, 2, 3, 4});
  SetWords(predictor, {3, 0, 1}, {0, 1, 3});
}

void NameModel(Config& config) {
  config.SetModel("model.pdmodel", "model.pdiparams");
  config.DisableMKLDNN();
  config.DisableGlogInfo();
}

std::shared_ptr<Predictor> NewPredictor() {
  Config config;
  NameModel(config);
  return paddle_infer::CreatePredictor(config);
}

std::shared_ptr<Predictor> FedPredictor() {
  auto predictor = NewPredictor();
  Feed(*predictor);
  return predictor;
}

void RunOnce(const Config& config) {
  const auto predictor = paddle_infer::CreatePredictor(config);
  Feed(*predictor);
  predictor->Run();
  ShowOutputs(*predictor);
}

std::string Read(const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

void Declarations() {
  const auto predictor = NewPredictor();
  SHOW(predictor->GetInputNames());
  SHOW(predictor->GetOutputNames());
  SHOW(predictor->GetInputTensorShape());
  SHOW(predictor->GetOutputTensorShape());
  SHOW(predictor->GetInputTypes());
  SHOW(predictor->GetOutputTypes());
  for (const char* name : {"x", "words", "uint8", "int32"})
    SHOW(GetNumBytesOfDataType(predictor->GetInputTypes().at(name)));
  SHOW(predictor->GetInputHandle("x")->shape());
  SHOW(predictor->GetInputHandle("x")->type());
  SHOW(predictor->GetOutputHandle("doubled")->shape());
}

void Switches() {
  Config config;
  for (int round = 0; round < 2; ++round) {
    SHOW(config.prog_file());
    SHOW(config.cpu_math_library_num_threads());
    SHOW(config.ir_optim());
    SHOW(config.enable_memory_optim());
    SHOW(config.glog_info_disabled());
    SHOW(config.use_gpu());
    NameModel(config);
    SHOW(config.mkldnn_enabled());
    config.SetCpuMathLibraryNumThreads(10);
    config.SwitchIrOptim(false);
    config.EnableMemoryOptim(true);
    config.EnableMKLDNN();
    SHOW(config.mkldnn_enabled());
  }
  config.DisableMKLDNN();
  config.SwitchIrOptim(true);  // Or Paddle would leave the dropout in training mode.
  config.SetCpuMathLibraryNumThreads(0);
  RunOnce(config);
}

void ModelInMemory() {
  Config config;
  config.DisableMKLDNN();
  {
    const std::string program = Read("model.pdmodel"), parameters = Read("model.pdiparams");
    config.SetModelBuffer(program.data(), program.size(), parameters.data(), parameters.size());
  }
  SHOW(config.model_from_memory());
  RunOnce(config);
}

void ModelInAFolder() {
  Config config;
  config.DisableMKLDNN();
  config.SetModel("folder");
  config.SetModel("", "");
  RunOnce(config);
}

void HandlesAndFeedsLast() {
  const auto predictor = NewPredictor();
  const auto x = predictor->GetInputHandle("x"), doubled = predictor->GetOutputHandle("doubled");
  Feed(*predictor);
  Show(*x);
  SHOW(predictor->Run());
  Show(*doubled);
  SetX(*predictor, {5, 6, 7, 8, 9, 10});
  Show(*doubled);
  predictor->Run();
  Show(*doubled);
  SetWords(*predictor, {2, 2, 1, 0}, {0, 3, 4});
  predictor->Run();
  ShowOutputs(*predictor);
  x->Reshape({1, 2});
  predictor->Run();
  Show(*doubled);
}

void PointersLast() {
  const auto predictor = FedPredictor();
  float* x = predictor->GetInputHandle("x")->mutable_data<float>(PlaceType::kCPU);
  predictor->Run();
  PlaceType place;
  int count;
  const float* doubled = predictor->GetOutputHandle("doubled")->data<float>(&place, &count);
  SHOW(static_cast<int>(place));
  for (int run = 0; run < 3; ++run) {
    x[run] += 10;
    predictor->Run();
    SHOW(std::vector<float>(doubled, doubled + count));
  }
}

void SharedMemory() {
  const auto predictor = FedPredictor();
  std::vector<float> x{1, 2, 3, 4, 5, 6}, doubled(6);
  predictor->GetInputHandle("x")->ShareExternalData(x.data(), {3, 2}, PlaceType::kCPU);
  predictor->GetOutputHandle("doubled")->ShareExternalData(doubled.data(), {3, 2}, PlaceType::kCPU);
  for (int run = 0; run < 2; ++run) {
    x[0] += 10;
    predictor->Run();
    SHOW(x);
    SHOW(doubled);
  }
  SetX(*predictor, {1, 2, 3, 4, 5, 6, 7, 8});
  predictor->Run();
  SHOW(doubled);
  ShowOutputs(*predictor);
}

void FreedMemory() {
  const auto predictor = FedPredictor();
  predictor->Run();
  predictor->ClearIntermediateTensor();
  predictor->TryShrinkMemory();
  Feed(*predictor);
  predictor->Run();
  ShowOutputs(*predictor);
}

void ClonesAndPools() {
  const auto predictor = FedPredictor();
  const auto clone = predictor->Clone();
  TRY(clone->Run());
  Feed(*clone);
  SetX(*clone, {7, 8});
  predictor->Run();
  clone->Run();
  ShowOutputs(*predictor);
  ShowOutputs(*clone);

  Config config;
  NameModel(config);
  TRY(paddle_infer::services::PredictorPool(config, 0));
  paddle_infer::services::PredictorPool pool(config, 2);
  SHOW(pool.Retrive(0) == pool.Retrive(1));
  TRY(pool.Retrive(2));
  Feed(*pool.Retrive(1));
  pool.Retrive(1)->Run();
  ShowOutputs(*pool.Retrive(1));
}

void WrongConfigs() {
  TRY(Config config; config.SetModel("absent"); RunOnce(config));
  TRY(Config config; config.SetModel("absent.pdmodel", "model.pdiparams"); RunOnce(config));
  TRY(Config config; config.SetModel("model.pdmodel", "absent.pdiparams"); RunOnce(config));
  TRY(Config config; config.SetModel("model.pdmodel", "model.pdmodel"); RunOnce(config));
  TRY(Config config; config.EnableXpu(0, false, false, "", "int16", false, false));
}

void WrongCalls() {
  const auto predictor = NewPredictor();
  const auto x = predictor->GetInputHandle("x"), doubled = predictor->GetOutputHandle("doubled");
  std::vector<float> floats(8);
  std::vector<int64_t> integers(8);
  TRY(predictor->GetInputHandle("absent"));
  TRY(predictor->GetOutputHandle("absent"));
  TRY(doubled->CopyToCpu(floats.data()));
  TRY(doubled->Reshape({2, 2}));
  TRY(x->mutable_data<float>(PlaceType::kCPU));
  TRY(x->Reshape({-1, 2}); x->CopyFromCpu(floats.data()));
  TRY(x->Reshape(std::vector<int>(10, 1)));
  TRY(predictor->Run());
  Feed(*predictor);
  TRY(predictor->Run());
  TRY(doubled->CopyToCpu(integers.data()));
  TRY(SetX(*predictor, {1, 2, 3}, 3); predictor->Run());
  Feed(*predictor);
  TRY(SetWords(*predictor, {99}, {0, 1}); predictor->Run());
  Feed(*predictor);
  TRY(predictor->Run());
  ShowOutputs(*predictor);
}

}  // namespace

// Writes each sequence's lines to a file of its own.
extern "C" void RunSequences() {
#define RUN(sequence)           \
  out.open(#sequence ".lines"); \
  TRY(sequence());              \
  out.close()
  RUN(Declarations);
  RUN(Switches);
  RUN(ModelInMemory);
  RUN(ModelInAFolder);
  RUN(HandlesAndFeedsLast);
  RUN(PointersLast);
  RUN(SharedMemory);
  RUN(FreedMemory);
  RUN(ClonesAndPools);
  RUN(WrongConfigs);
  RUN(WrongCalls);
}

int main() { RunSequences(); }
