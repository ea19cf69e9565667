#include "scull/session.h"

#include <functional>

#include "executor/runner.h"
#include "framework/messages.h"

namespace scull {

Session::Session(const Plan& plan, const SessionOptions& options)
    : runner_(ReportingLackOfMemory(
          [&] { return std::make_unique<internal::Runner>(plan.compiled_, options); })) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

TensorMap Session::Run(const TensorMap& feeds, const RunOptions& options) {
  const internal::CompiledPlan& plan = runner_->plan();
  std::vector<Tensor> ordered;
  for (const std::string& name : plan.feed_names) {
    const auto found = feeds.find(name);
    ordered.push_back(found == feeds.end() ? Tensor() : found->second);
  }
  std::vector<Tensor> fetched;
  Run(ordered, fetched, options);
  TensorMap results;
  for (size_t i = 0; i < fetched.size(); ++i) results[plan.fetch_names[i]] = std::move(fetched[i]);
  return results;
}

void Session::Run(std::span<const Tensor> feeds, std::vector<Tensor>& fetches, const RunOptions& options) {
  runner_->Limit(options);
  const std::less<> precedes;
  const bool feeds_back = !feeds.empty() && !precedes(feeds.data(), fetches.data()) &&
                          precedes(feeds.data(), fetches.data() + fetches.size());
  // The last results are about to be released, so if they are the feeds, hold on to them.
  if (feeds_back) return runner_->Run(std::vector(feeds.begin(), feeds.end()), fetches);
  runner_->Run(feeds, fetches);
}

void Session::Trim() { runner_->Trim(); }

}  // namespace scull
