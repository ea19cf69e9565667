#include "executor/runner.h"

#include <cstring>
#include <utility>

#include "framework/text.h"

namespace scull::internal {

Runner::Runner(std::shared_ptr<const CompiledPlan> plan, const SessionOptions& options,
               std::span<const Tensor> states)
    : plan_(std::move(plan)),
      on_warning_(options.on_warning),
      fetch_to_(options.fetch_to),
      stream_(plan_->device == Device::kCuda || fetch_to_ == Device::kCuda
                  ? OpenDeviceStream({.allow_tf32 = options.allow_tf32, .stages_copies = true})
                  : nullptr),
      cpu_(options.threads),
      random_state_(options.seed),
      values_(plan_->values) {
  for (size_t i = 0; i < states.size(); ++i) values_[plan_->states[i].before] = states[i];
  steps_.reserve(plan_->steps.size());
  for (const Step& step : plan_->steps)
    steps_.push_back({step.bound.RebasedOnto(plan_->values.data(), values_.data())});
  Trim();
}

void Runner::Run(std::span<const Tensor> feeds, std::vector<Tensor>& fetches) {
  SCULL_CHECK(feeds.size() == plan_->feeds.size(), "the plan takes {} feeds ({}), but got {}",
              plan_->feeds.size(), Join(plan_->feed_names), feeds.size());
  fetches.clear();
  // Until this run succeeds, the types in values_ may belong to two runs.
  bool types_changed = !std::exchange(types_are_current_, false);
  for (size_t i = 0; i < feeds.size(); ++i) types_changed |= Feed(i, feeds[i], types_changed);
  try {
    RunSteps(types_changed);
    types_are_current_ = true;
    for (const Fetch& fetch : plan_->fetches) fetches.push_back(HandOut(fetch));
    for (const State& state : plan_->states) WriteBack(state);
  } catch (...) {
    AwaitDevice();  // Queued work still reads the feeds, and may have met an earlier fault.
    throw;
  }
  AwaitDevice();
}

void Runner::Trim() {
  cpu_ = CpuContext(cpu_.threads());
  converted_feeds_.assign(plan_->feeds.size(), {});
  shared_buffers_.clear();
  for (const Device device : plan_->shared_buffers) shared_buffers_.emplace_back(StreamFor(device));
  fetch_copies_.assign(plan_->fetches.size(), FetchBuffer(StreamFor(fetch_to_)));
  fetch_buffers_.resize(plan_->fetches.size());
  for (const Fetch& fetch : plan_->fetches)
    fetch_buffers_[fetch.buffer] = FetchBuffer(StreamFor(plan_->values[fetch.value].device()));
  if (stream_) stream_->Trim();
}

bool Runner::Feed(size_t index, const Tensor& given, bool check_anyway) {
  Tensor& value = values_[plan_->feeds[index]];
  if (!check_anyway && given.type() == value.type() && given.device() == value.device()) {
    TensorAccess::SetMemory(value, given.bytes());
    return false;
  }
  // A shape that is repeated is warned of once.
  Tensor fitted = plan_->FitFeed(index, given, given.shape() == value.shape() ? nullptr : on_warning_);
  const bool changed = fitted.type() != value.type();
  TensorAccess::SetType(value, fitted.type());
  TensorAccess::SetMemory(value, fitted.bytes());
  TensorAccess::SetDevice(value, fitted.device());
  if (fitted.bytes() != given.bytes()) converted_feeds_[index] = std::move(fitted);
  return changed;
}

void Runner::RunSteps(bool types_changed) {
  size_t index = 0;
  try {
    for (; index < steps_.size(); ++index) types_changed |= RunStep(index, types_changed);
  } catch (const DeviceFault& fault) {
    plan_->steps[fault.step].Blame(fault, steps_[fault.step].op);
  } catch (const Error& error) {
    plan_->steps[index].Blame(error, steps_[index].op);
  }
  AwaitDevice();
}

bool Runner::RunStep(size_t index, bool types_changed) {
  const Step& step = plan_->steps[index];
  StepState& state = steps_[index];
  if (types_changed || state.op.reads_elements_to_infer()) {
    types_changed |= state.op.InferAtRunTime(types_changed);
    if (types_changed) state.kernel = ChooseKernel(step, state.op);
  }
  for (const Home& home : step.homes) TensorAccess::SetMemory(values_[home.value], MemoryFor(home));
  if (state.kernel != nullptr) {
    if (stream_) stream_->BeginStep(index);
    const CpuContext::ScratchScope scope(cpu_);
    KernelContext context(state.op, step.prepared.get(), cpu_, stream_.get(), random_state_);
    state.kernel(context);
    types_changed |= state.op.TakeOutputsChanged();
  }
  return types_changed;
}

KernelFunction Runner::ChooseKernel(const Step& step, const BoundOp& op) const {
  if (!step.runs_kernel) return nullptr;
  const KernelFunction kernel = step.KernelFor(op.key_dtype()).FunctionFor(op.key_dtype());
  const auto has_elements = [&](const Home& home) { return values_[home.value].size() > 0; };
  return step.op.info->kernel_sizes_outputs() || std::ranges::any_of(step.homes, has_elements) ? kernel
                                                                                               : nullptr;
}

const void* Runner::MemoryFor(const Home& home) {
  const size_t bytes = values_[home.value].byte_size();
  if (home.kind == Home::Kind::kShared) return shared_buffers_[home.index].Reserve(bytes);
  if (home.kind == Home::Kind::kFetched) return fetch_buffers_[home.index].Reserve(bytes);
  return values_[home.index].bytes();
}

void Runner::Copy(const Tensor& from, Tensor& to) {
  if (from.size() == 0) return;
  if (from.device() == Device::kCpu && to.device() == Device::kCpu) {
    std::memcpy(to.bytes(), from.bytes(), from.byte_size());
  } else {
    stream_->Copy(to.bytes(), to.device(), from.bytes(), from.device(), from.byte_size());
  }
}

void Runner::WriteBack(const State& state) {
  Tensor& before = values_[state.before];
  const Tensor& after = values_[state.after];
  SCULL_CHECK(after.dtype() == before.dtype() && after.size() == before.size(),
              "the program replaces a parameter of {} by a value of {}", before.type(), after.type());
  if (after.bytes() != before.bytes()) Copy(after, before);
}

Tensor Runner::HandOut(const Fetch& fetch) {
  const Tensor& value = values_[fetch.value];
  if (fetch.is_computed && value.device() == fetch_to_) return fetch_buffers_[fetch.buffer].HandOut(value);
  // A feed or a parameter is not the caller's to keep, so they get a copy of that too.
  FetchBuffer& buffer = fetch_copies_[fetch.buffer];
  Tensor copy = value;
  TensorAccess::SetMemory(copy, buffer.Reserve(value.byte_size()));
  TensorAccess::SetDevice(copy, fetch_to_);
  Copy(value, copy);
  return buffer.HandOut(std::move(copy));
}

void Runner::AwaitDevice() {
  try {
    if (stream_) stream_->Synchronize();
  } catch (const DeviceFault& fault) {
    plan_->steps[fault.step].Blame(fault, steps_[fault.step].op);
  }
}

std::shared_ptr<DeviceStream> Runner::StreamFor(Device device) const {
  return device == Device::kCuda ? stream_ : nullptr;
}

}  // namespace scull::internal
