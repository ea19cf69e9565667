#include <algorithm>
#include <chrono>
#include <stop_token>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"
#include "executor/runner.h"
#include "framework/messages.h"

using namespace scull;
using namespace scull::c;

struct scull_cancel_token {
  std::stop_source source;
};

struct scull_session {
  explicit scull_session(const scull_plan& plan)
      : runner(plan.compiled, plan.session_options),
        declared_feeds(plan.declared_feeds),
        feeds(plan.compiled->feed_names.size()) {}

  internal::Runner runner;
  std::vector<std::string> declared_feeds;
  std::vector<Tensor> feeds;    // In the plan's order, and without a type until they are fed.
  std::vector<Tensor> fetches;  // Empty unless the last run succeeded.
};

namespace {

RunOptions LimitsOf(const scull_cancel_token* token, int64_t timeout_ms) {
  RunOptions limits;
  if (token != nullptr) limits.stop = token->source.get_token();
  if (timeout_ms == SCULL_NO_TIMEOUT) return limits;
  if (timeout_ms < 0)
    throw InvalidArgument(Format("timeout_ms is {}; it must be 0 or more, or SCULL_NO_TIMEOUT", timeout_ms));
  constexpr std::chrono::milliseconds kLongest = std::chrono::years(100);  // The clock overflows at 292.
  limits.deadline =
      std::chrono::steady_clock::now() + std::min(std::chrono::milliseconds(timeout_ms), kLongest);
  return limits;
}

// The number of names, if it is not among them.
size_t IndexOf(const char* name, const std::vector<std::string>& names) {
  return std::ranges::find(names, std::string_view(NotNull(name, "name"))) - names.begin();
}

}  // namespace

scull_error* scull_session_new(const scull_plan* plan, scull_session** session) {
  return Create(session, [&] { return scull_session(*NotNull(plan, "plan")); });
}

scull_error* scull_session_feed(scull_session* session, const char* name, const scull_tensor* tensor) {
  return Guard([&] {
    const std::vector<std::string>& needed = NotNull(session, "session")->runner.plan().feed_names;
    NotNull(tensor, "tensor");
    if (const size_t index = IndexOf(name, needed); index < needed.size()) {
      session->feeds[index] = tensor->value;
    } else if (std::ranges::count(session->declared_feeds, name) == 0) {
      throw InvalidArgument(Format("there is no feed '{}'; the plan takes [{}]", name, Join(needed)));
    }
  });
}

scull_error* scull_session_run(scull_session* session, const scull_cancel_token* token, int64_t timeout_ms) {
  scull_error* error = Guard([&] {
    NotNull(session, "session")->runner.Limit(LimitsOf(token, timeout_ms));
    session->runner.Run(session->feeds, session->fetches);
  });
  if (session == nullptr) return error;
  // The caller is now free to release the memory that a feed wraps.
  std::ranges::fill(session->feeds, Tensor());
  if (error != nullptr) session->fetches.clear();
  return error;
}

scull_error* scull_session_fetch(const scull_session* session, const char* name, scull_tensor** tensor) {
  return Create(tensor, [&] {
    const std::vector<std::string>& names = NotNull(session, "session")->runner.plan().fetch_names;
    const size_t index = IndexOf(name, names);
    if (index == names.size()) {
      throw InvalidArgument(Format("there is no fetch '{}'; the plan gives [{}]", name, Join(names)));
    }
    if (session->fetches.empty())
      throw InvalidArgument(
          "there are no results: the last run failed, there was none, or the session was trimmed");
    return session->fetches[index];
  });
}

scull_error* scull_session_trim(scull_session* session) {
  return Guard([&] {
    NotNull(session, "session")->fetches.clear();
    session->runner.Trim();
  });
}

void scull_session_free(scull_session* session) { delete session; }

scull_error* scull_cancel_token_new(scull_cancel_token** token) {
  return Create(token, [] { return std::stop_source(); });
}

void scull_cancel(scull_cancel_token* token) {
  if (token != nullptr) token->source.request_stop();
}

void scull_cancel_token_free(scull_cancel_token* token) { delete token; }
