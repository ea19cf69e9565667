#include "scull/session.h"

#include <cstring>
#include <functional>
#include <utility>

#include "executor/compiled_plan.h"
#include "executor/fetch_buffer.h"
#include "framework/text.h"

namespace scull {

using internal::TensorAccess;

class Session::State {
 public:
  State(const Plan& plan, const SessionOptions& options)
      : plan_(plan),
        compiled_(*plan.compiled_),
        on_warning_(options.on_warning),
        cpu_(options.threads),
        random_state_(options.seed),
        values_(compiled_.values),
        converted_feeds_(compiled_.feeds.size()) {
    steps_.reserve(compiled_.steps.size());
    for (const internal::Step& step : compiled_.steps) {
      steps_.push_back({step.bound.RebasedOnto(compiled_.values.data(), values_.data())});
    }
    Trim();
  }

  const Plan& plan() const { return plan_; }

  void Run(std::span<const Tensor> feeds, std::vector<Tensor>& fetches) {
    SCULL_CHECK(feeds.size() == compiled_.feeds.size(), "the plan takes {} feeds ({}), but got {}",
                compiled_.feeds.size(), Join(plan_.feeds()), feeds.size());
    fetches.clear();
    // Until this run succeeds, the types in values_ may belong to two runs.
    bool types_changed = !std::exchange(types_are_current_, false);
    for (size_t i = 0; i < feeds.size(); ++i) types_changed |= Feed(i, feeds[i], types_changed);

    size_t index = 0;
    try {
      for (; index < steps_.size(); ++index) types_changed |= RunStep(index, types_changed);
    } catch (const Error& error) {
      compiled_.steps[index].Blame(error, steps_[index].op);
    }
    types_are_current_ = true;
    for (const internal::Fetch& fetch : compiled_.fetches) fetches.push_back(Fetch(fetch));
  }

  void Trim() {
    cpu_ = CpuContext(cpu_.threads());
    shared_buffers_ = std::vector<internal::Buffer>(compiled_.shared_buffers);
    fetch_buffers_.assign(compiled_.fetches.size(), {});
    converted_feeds_.assign(converted_feeds_.size(), {});
  }

 private:
  struct StepState {
    internal::BoundOp op;
    KernelFunction kernel = nullptr;  // Null while there is nothing to compute.
  };

  // Returns whether the feed's type differs from the last run's.
  bool Feed(size_t index, const Tensor& given, bool check_anyway) {
    Tensor& value = values_[compiled_.feeds[index]];
    if (!check_anyway && given.type() == value.type()) {
      TensorAccess::SetMemory(value, given.bytes());
      return false;
    }
    // A shape that is repeated is warned of once.
    Tensor fitted = given.shape() == value.shape() ? plan_.FitFeed(index, given)
                                                   : plan_.FitFeed(index, given, on_warning_);
    const bool changed = fitted.type() != value.type();
    TensorAccess::SetType(value, fitted.type());
    TensorAccess::SetMemory(value, fitted.bytes());
    if (fitted.dtype() != given.dtype()) converted_feeds_[index] = std::move(fitted);
    return changed;
  }

  // Returns whether the type of an output differs from the last run's.
  bool RunStep(size_t index, bool types_changed) {
    const internal::Step& step = compiled_.steps[index];
    StepState& state = steps_[index];
    if (types_changed || state.op.reads_elements_to_infer()) {
      types_changed |= state.op.InferAtRunTime(types_changed);
      if (types_changed) state.kernel = ChooseKernel(step, state.op);
    }
    for (const internal::Home& home : step.homes) {
      Tensor& value = values_[home.value];
      TensorAccess::SetMemory(value, home.is_fetched
                                         ? fetch_buffers_[home.buffer].Reserve(value.byte_size())
                                         : shared_buffers_[home.buffer].Reserve(value.byte_size()));
    }
    if (state.kernel != nullptr) {
      const CpuContext::ScratchScope scope(cpu_);
      KernelContext context(state.op, step.prepared.get(), cpu_, nullptr, random_state_);
      state.kernel(context);
    }
    return types_changed;
  }

  KernelFunction ChooseKernel(const internal::Step& step, const internal::BoundOp& op) const {
    if (!step.runs_kernel) return nullptr;
    const KernelFunction kernel = step.KernelFor(op.key_dtype()).FunctionFor(op.key_dtype());
    const auto has_elements = [&](const internal::Home& home) { return values_[home.value].size() > 0; };
    return std::ranges::any_of(step.homes, has_elements) ? kernel : nullptr;
  }

  Tensor Fetch(const internal::Fetch& fetch) {
    internal::FetchBuffer& buffer = fetch_buffers_[fetch.buffer];
    Tensor result = values_[fetch.value];
    // A feed or a parameter is not the caller's to keep, so they get a copy.
    if (!fetch.is_computed) {
      void* copy = buffer.Reserve(result.byte_size());
      if (result.size() > 0) std::memcpy(copy, result.bytes(), result.byte_size());
      TensorAccess::SetMemory(result, copy);
    }
    return buffer.HandOut(std::move(result));
  }

  const Plan plan_;
  const internal::CompiledPlan& compiled_;
  const WarningHandler on_warning_;
  CpuContext cpu_;
  uint64_t random_state_;
  std::vector<Tensor> values_;
  std::vector<StepState> steps_;
  std::vector<Tensor> converted_feeds_;
  std::vector<internal::Buffer> shared_buffers_;
  std::vector<internal::FetchBuffer> fetch_buffers_;
  bool types_are_current_ = false;
};

Session::Session(const Plan& plan, const SessionOptions& options)
    : state_(std::make_unique<State>(plan, options)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

TensorMap Session::Run(const TensorMap& feeds) {
  const Plan& plan = state_->plan();
  std::vector<Tensor> ordered;
  for (const std::string& name : plan.feeds()) {
    const auto found = feeds.find(name);
    ordered.push_back(found == feeds.end() ? Tensor() : found->second);
  }
  std::vector<Tensor> fetched;
  state_->Run(ordered, fetched);
  TensorMap results;
  for (size_t i = 0; i < fetched.size(); ++i) results[plan.fetches()[i]] = std::move(fetched[i]);
  return results;
}

void Session::Run(std::span<const Tensor> feeds, std::vector<Tensor>& fetches) {
  const std::less<> precedes;
  const bool feeds_back = !feeds.empty() && !precedes(feeds.data(), fetches.data()) &&
                          precedes(feeds.data(), fetches.data() + fetches.size());
  // The last results are about to be released, so if they are the feeds, hold on to them.
  if (feeds_back) return state_->Run(std::vector(feeds.begin(), feeds.end()), fetches);
  state_->Run(feeds, fetches);
}

void Session::Trim() { state_->Trim(); }

}  // namespace scull
