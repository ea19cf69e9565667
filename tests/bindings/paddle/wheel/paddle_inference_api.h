// Paddle 2.6's wheel has the C++ API in its extension, but no header for it. This declares what sequences.cc
// calls. The two classes that a client allocates get more room than Paddle's need.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace paddle {

struct AnalysisConfig {
  AnalysisConfig();
  ~AnalysisConfig();
  void SetModel(const std::string&);
  void SetModel(const std::string&, const std::string&);
  void SetModelBuffer(const char*, size_t, const char*, size_t);
  void SetCpuMathLibraryNumThreads(int);
  void SwitchIrOptim(int);
  void EnableMemoryOptim(bool);
  void EnableMKLDNN();
  void DisableMKLDNN();
  void DisableGlogInfo();
  void EnableXpu(int, bool, bool, const std::string&, const std::string&, bool, bool);
  const std::string& prog_file() const;
  int cpu_math_library_num_threads() const;
  bool model_from_memory() const;
  bool ir_optim() const;
  bool enable_memory_optim() const;
  bool mkldnn_enabled() const;
  bool glog_info_disabled() const;
  bool use_gpu() const;

  alignas(16) char room[1 << 14];
};

}  // namespace paddle

namespace paddle_infer {

using Config = paddle::AnalysisConfig;
enum DataType {};
enum class PlaceType { kCPU };
enum class DataLayout { kNCHW = 2 };

// Paddle's own destructors are inline, so these objects are left to the end of the process.
struct Undeleted {
  static void operator delete(void*) {}
};

struct Tensor : Undeleted {
  void Reshape(const std::vector<int>&);
  void SetLoD(const std::vector<std::vector<size_t>>&);
  template <typename T>
  void CopyFromCpu(const T*);
  template <typename T>
  void CopyToCpu(T*) const;
  template <typename T>
  T* mutable_data(PlaceType);
  template <typename T>
  T* data(PlaceType*, int*) const;
  template <typename T>
  void ShareExternalData(const T*, const std::vector<int>&, PlaceType, DataLayout = DataLayout::kNCHW);
  const std::string& name() const;
  std::vector<int> shape() const;
  std::vector<std::vector<size_t>> lod() const;
  DataType type() const;
  PlaceType place() const;
};

struct Predictor : Undeleted {
  std::unique_ptr<Predictor> Clone(void* = nullptr);
  std::vector<std::string> GetInputNames();
  std::vector<std::string> GetOutputNames();
  std::map<std::string, std::vector<int64_t>> GetInputTensorShape();
  std::map<std::string, std::vector<int64_t>> GetOutputTensorShape();
  std::map<std::string, DataType> GetInputTypes();
  std::map<std::string, DataType> GetOutputTypes();
  std::unique_ptr<Tensor> GetInputHandle(const std::string&);
  std::unique_ptr<Tensor> GetOutputHandle(const std::string&);
  bool Run();
  void ClearIntermediateTensor();
  uint64_t TryShrinkMemory();
};

std::shared_ptr<Predictor> CreatePredictor(const Config&);
int GetNumBytesOfDataType(DataType);

namespace services {

struct PredictorPool {
  PredictorPool(const Config&, size_t);
  Predictor* Retrive(size_t);

  alignas(16) char room[256];
};

}  // namespace services
}  // namespace paddle_infer
