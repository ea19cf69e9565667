#include "framework/device_stream.h"

#include <dlfcn.h>

#include <atomic>

#include "framework/linkage.h"

namespace scull::internal {
namespace {

std::atomic<StreamFactory> stream_factory = nullptr;

}  // namespace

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
