#include "paddle_analysis_config.h"
#include "paddle_predictor.h"
#include "scull/error.h"

namespace paddle {

void AnalysisConfig::SetModelBuffer(const char* program, size_t program_size, const char* parameters,
                                    size_t parameters_size) {
  SCULL_CHECK(program != nullptr, "the program's buffer is null");
  SCULL_CHECK(parameters != nullptr || parameters_size == 0, "the parameters' buffer is null");
  program_.assign(program, program + program_size);
  parameters_.assign(parameters, parameters + parameters_size);
  on_[kFromMemory] = true;
}

std::string AnalysisConfig::Summary() const {
  const std::string& path = model_dir_.empty() ? program_ : model_dir_;
  return scull::Format("runtime: scull {}\nmodel: {}\ndevice: {}\nthreads: {}\n", SCULL_VERSION,
                       model_from_memory() ? "in memory" : path, use_gpu() ? "cuda" : "cpu", threads_);
}

void AnalysisConfig::RefuseDevice(const std::string& type) {
  scull::Fail("this Paddle Inference is scull, which runs on the CPU and on CUDA, but not on '{}'", type);
}

}  // namespace paddle

std::string paddle_infer::GetVersion() {
  return "version: " PADDLE_VERSION "\nruntime: scull " SCULL_VERSION "\n";
}
