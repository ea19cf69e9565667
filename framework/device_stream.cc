#include "framework/device_stream.h"

#include <dlfcn.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "framework/linkage.h"

namespace scull::internal {
namespace {

std::atomic<StreamFactory> stream_factory = nullptr;

struct GpuChoice {
  std::mutex mutex;
  std::optional<int> gpu;
  bool is_claimed = false;
  int place_on_host = 0;
};
constinit GpuChoice choice;

}  // namespace

void NotePlaceOnHost(int place) {
  const std::scoped_lock lock(choice.mutex);
  choice.place_on_host = place;
}

int ClaimGpu(int count) {
  const std::scoped_lock lock(choice.mutex);
  const int gpu = choice.gpu.value_or(choice.place_on_host % count);
  SCULL_CHECK(
      gpu < count,
      "cannot use GPU {}: this process sees {}, which count from 0. CUDA_VISIBLE_DEVICES may hide others",
      gpu, count);
  choice.is_claimed = true;
  return *(choice.gpu = gpu);
}

int ChosenGpu() {
  const std::scoped_lock lock(choice.mutex);
  return choice.gpu.value_or(0);
}

void RegisterCudaBackend(StreamFactory factory) { stream_factory = factory; }

void LoadCudaBackend() {
  // It lies beside this library, whose run path leads there. A load that fails is tried again the next time.
  [[maybe_unused]] static const bool loaded = [] {
    CheckCanLoad("CUDA");
    SCULL_CHECK(stream_factory != nullptr || dlopen("libscull_cuda.so", RTLD_NOW | RTLD_LOCAL) != nullptr,
                "cannot load the CUDA backend, which is built only where CMake finds the CUDA Toolkit and "
                "needs its cuBLAS: {}",
                dlerror());
    SCULL_CHECK(stream_factory != nullptr, "libscull_cuda.so belongs to another version of scull");
    return true;
  }();
}

std::shared_ptr<DeviceStream> OpenDeviceStream(const StreamOptions& options) {
  LoadCudaBackend();
  return stream_factory.load()(options);
}

}  // namespace scull::internal

void scull::UseGpu(int number) {
  const std::scoped_lock lock(internal::choice.mutex);
  SCULL_CHECK(number >= 0, "GPUs count from 0, so there is no GPU {}", number);
  SCULL_CHECK(!internal::choice.is_claimed || internal::choice.gpu == number,
              "cannot use GPU {}: a process uses one GPU, and this one already uses GPU {}", number,
              internal::choice.gpu.value_or(0));
  internal::choice.gpu = number;
}
