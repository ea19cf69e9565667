// The names that Paddle 1 had for predictors and their handles.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "paddle_predictor.h"

namespace paddle {

using PaddleDType = paddle_infer::DataType;
using PaddlePlace = paddle_infer::PlaceType;

class ZeroCopyTensor : public paddle_infer::Tensor {
 public:
  explicit ZeroCopyTensor(const Tensor& handle) : Tensor(handle) {}

  template <typename T>
  void copy_from_cpu(const T* elements) {
    CopyFromCpu(elements);
  }
  template <typename T>
  void copy_to_cpu(T* elements) const {
    CopyToCpu(elements);
  }
};

class PaddlePredictor {
 public:
  explicit PaddlePredictor(std::shared_ptr<paddle_infer::Predictor> predictor)
      : predictor_(std::move(predictor)) {}

  std::unique_ptr<PaddlePredictor> Clone(void* stream = nullptr) const {
    return std::unique_ptr<PaddlePredictor>(new PaddlePredictor(predictor_->Clone(stream)));
  }

  std::vector<std::string> GetInputNames() const { return predictor_->GetInputNames(); }
  std::vector<std::string> GetOutputNames() const { return predictor_->GetOutputNames(); }
  std::map<std::string, std::vector<int64_t>> GetInputTensorShape() const {
    return predictor_->GetInputTensorShape();
  }
  std::unique_ptr<ZeroCopyTensor> GetInputTensor(const std::string& name) {
    return std::unique_ptr<ZeroCopyTensor>(new ZeroCopyTensor(*predictor_->GetInputHandle(name)));
  }
  std::unique_ptr<ZeroCopyTensor> GetOutputTensor(const std::string& name) {
    return std::unique_ptr<ZeroCopyTensor>(new ZeroCopyTensor(*predictor_->GetOutputHandle(name)));
  }

  bool ZeroCopyRun() { return predictor_->Run(); }
  void ClearIntermediateTensor() { predictor_->ClearIntermediateTensor(); }
  uint64_t TryShrinkMemory() { return predictor_->TryShrinkMemory(); }

 private:
  std::shared_ptr<paddle_infer::Predictor> predictor_;
};

template <typename Config>
std::unique_ptr<PaddlePredictor> CreatePaddlePredictor(const Config& config) {
  return std::unique_ptr<PaddlePredictor>(new PaddlePredictor(paddle_infer::CreatePredictor(config)));
}

inline std::string get_version() { return paddle_infer::GetVersion(); }

}  // namespace paddle
