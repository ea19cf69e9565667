#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "scull/plan.h"

struct CUstream_st;

namespace scull {

namespace internal {
class Runner;
}  // namespace internal

struct SessionOptions {
  int threads = 1;    // For a given count, results repeat bit for bit.
  uint64_t seed = 0;  // Starts the random stream of ops such as dropout.
  WarningHandler on_warning{};
  Device fetch_to = Device::kCpu;  // Where the results lie. Feeds may lie on either device.
  bool allow_tf32 = false;         // Lets CUDA round the factors of float32 products to 11 bits, for speed.
  // A run throws OutOfMemory, before it allocates, if the session's buffers and the results that you still
  // hold would take more bytes than this. The plan's weights do not count.
  std::optional<size_t> max_memory{};
  // A cudaStream_t of your own to work in. It must outlive the session, and its results that lie on the GPU.
  CUstream_st* cuda_stream = nullptr;
};

// Ways to end a run early, with Interrupted. They are looked at before each op, so the op in progress is
// finished first.
struct RunOptions {
  std::stop_token stop{};  // Any thread may cancel the run through the token's source.
  std::optional<std::chrono::steady_clock::time_point> deadline{};
};

// One thread's state for running a Plan: buffers, the last run's shapes, a random stream and, for CUDA, a
// stream of work. Feeds on the GPU must be complete when Run is called; results are when it returns.
// Finish your own GPU work on a result before you let go of it, as its memory is then used again.
// Fetched tensors belong to the caller: no later run overwrites them. After an Error, the session still
// works.
class Session {
 public:
  explicit Session(const Plan& plan, const SessionOptions& options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Entries that the plan does not need are ignored.
  TensorMap Run(const TensorMap& feeds, const RunOptions& options = {});

  // Feeds and fetches stand in the plan's order. If the shapes are those of the last run, and the caller
  // holds no earlier results but the ones in `fetches`, this allocates nothing.
  void Run(std::span<const Tensor> feeds, std::vector<Tensor>& fetches, const RunOptions& options = {});

  // Frees the buffers, which otherwise stay until several runs have needed far less.
  void Trim();

 private:
  std::unique_ptr<internal::Runner> runner_;
};

}  // namespace scull
