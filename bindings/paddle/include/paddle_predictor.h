#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "paddle_analysis_config.h"
#include "paddle_tensor.h"

namespace paddle_infer {

// Runs a model in test mode, for one thread at a time.
class Predictor {
 public:
  explicit Predictor(const Config& config);
  ~Predictor();

  // Shares the weights, but not the inputs and outputs. Any thread may call this at any time.
  std::unique_ptr<Predictor> Clone(void* stream = nullptr) const;

  // What the program declares, with the names in its order.
  std::vector<std::string> GetInputNames() const;
  std::vector<std::string> GetOutputNames() const;
  std::map<std::string, std::vector<int64_t>> GetInputTensorShape() const;
  std::map<std::string, std::vector<int64_t>> GetOutputTensorShape() const;
  std::map<std::string, DataType> GetInputTypes() const;
  std::map<std::string, DataType> GetOutputTypes() const;

  std::unique_ptr<Tensor> GetInputHandle(const std::string& name);
  std::unique_ptr<Tensor> GetOutputHandle(const std::string& name);

  // Returns true or throws. After a failure the outputs hold nothing, and the predictor still works.
  bool Run();

  // Both free the working memory, and keep the inputs and outputs. The number is 0, as on Paddle's CPU.
  void ClearIntermediateTensor();
  uint64_t TryShrinkMemory();

 private:
  struct State;
  explicit Predictor(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

std::shared_ptr<Predictor> CreatePredictor(const Config& config);

// The first line is "version: X.Y.Z", for the release of Paddle whose API this is. The second has scull's.
std::string GetVersion();

namespace services {

// A predictor and its clones, one for each thread.
class PredictorPool {
 public:
  explicit PredictorPool(const Config& config, size_t size = 1);

  Predictor* Retrieve(size_t index);
  Predictor* Retrive(size_t index) { return Retrieve(index); }  // Paddle 2's spelling.

 private:
  std::vector<std::unique_ptr<Predictor>> predictors_;
};

}  // namespace services
}  // namespace paddle_infer

namespace paddle {
using paddle_infer::CreatePredictor;  // So that a call finds it by its argument.
}  // namespace paddle
