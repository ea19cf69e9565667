#include "tests/host_device/runtime.h"

#include <cstdlib>
#include <cstring>
#include <string_view>

#include "tests/host_device/counters.h"

using scull::testing::CurrentGpu;
using scull::testing::HostDeviceCounters;

scull::testing::DeviceCounters& scull::testing::HostDeviceCounters() {
  static DeviceCounters counters;
  return counters;
}

int& scull::testing::CurrentGpu() {
  thread_local int device = 0;
  return device;
}

bool host_device::IsCurrent() {
  static const char* const working = std::getenv("SCULL_HOST_DEVICE_WORKS");
  return CurrentGpu() == (working == nullptr ? 0 : *working - '0');
}

void scull::testing::UploadOnDefaultStream(void* to, const void* from, size_t bytes) {
  cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, nullptr);
}

bool host_device::HasPools() { return std::getenv("SCULL_HOST_DEVICE_LACKS_POOLS") == nullptr; }

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorNotSupported ? "operation not supported" : "invalid argument";
}

cudaError_t cudaGetDeviceCount(int* count) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string_view listed = visible == nullptr ? "0" : visible;
  *count = listed.empty() ? 0 : 1 + static_cast<int>(std::ranges::count(listed, ','));
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = CurrentGpu();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  CurrentGpu() = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  properties->name = "host stand-in";
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*attribute*/, int /*device*/) {
  *value = host_device::HasPools() ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const bool uploads = kind == cudaMemcpyHostToDevice;
  const bool downloads = kind == cudaMemcpyDeviceToHost;
  if (!host_device::IsCurrent() || host_device::IsOnDevice(to, bytes) == downloads ||
      host_device::IsOnDevice(from, bytes) == uploads)
    return cudaErrorInvalidValue;
  if (uploads) HostDeviceCounters().bytes_uploaded += bytes;
  if (downloads) HostDeviceCounters().bytes_downloaded += bytes;
  // With memory that is not pinned, the driver may wait, and it may also put the copy off. This is the worst
  // of both.
  if ((uploads || downloads) && !host_device::IsPinned(uploads ? from : to, bytes))
    host_device::CountWait(stream);
  host_device::Enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  if (!host_device::IsCurrent() || !host_device::IsOnDevice(memory, bytes)) return cudaErrorInvalidValue;
  host_device::Enqueue(stream, [=] { std::memset(memory, value, bytes); });
  return cudaSuccess;
}
