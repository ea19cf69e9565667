#include "distributed/ranks.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <exception>
#include <numeric>

#include "framework/device_stream.h"
#include "scull/op_context.h"

namespace scull::internal {
namespace {

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace

Ranks::Report Ranks::ReportCurrentException() {
  try {
    throw;
  } catch (const Interrupted& error) {
    return {0, error.timed_out() ? News::kTimedOut : News::kCancelled, ""};
  } catch (const OutOfMemory& error) {
    return {0, News::kOutOfMemory, error.what()};
  } catch (const std::bad_alloc&) {
    return {0, News::kOutOfMemory, "out of memory"};
  } catch (const std::exception& error) {
    return {0, News::kFailed, error.what()};
  } catch (...) {
    return {0, News::kFailed, "an exception was thrown"};
  }
}

void Ranks::ThrowAlike(const Report& failure, int64_t rank) {
  const std::string message = Format("rank {}: {}", rank, failure.text);
  if (failure.news == News::kFailed) throw Error(message);
  if (failure.news == News::kOutOfMemory) throw OutOfMemory(message);
  throw Interrupted(/*timed_out=*/failure.news == News::kTimedOut);
}

Ranks& Ranks::Launched() {
  // It is never destroyed, as it takes its leave while the process exits.
  static Ranks* const ranks = [] {
    std::unique_ptr<Ranks> joining(new Ranks);
    joining->Join();
    return joining.release();
  }();
  return *ranks;
}

Ranks& Ranks::Joined() {
  CheckTasksAreRanks();
  SCULL_CHECK(
      !Launched().are_cut_off(),
      "the ranks cannot train together, as another program of this job has already started MPI, which can "
      "happen only once. Give each training an mpirun of its own");
  return Launched();
}

Ranks& Ranks::Alone() {
  static Ranks alone;
  return alone;
}

void Ranks::Join() {
  communicator_ = JoinLaunchedJob([this] { return TakeLeave(); });
  are_cut_off_ = !communicator_ && CountLaunchedRanks() > 1;
  const std::vector<std::string> hosts = Gather("the start", HostName());
  neighbours_.clear();
  for (int other = 0; other < size(); ++other) {
    if (hosts[other] == hosts[rank()]) neighbours_.push_back(other);
  }
  NotePlaceOnHost(static_cast<int>(std::ranges::find(neighbours_, rank()) - neighbours_.begin()));
}

bool Ranks::TakeLeave() {
  if (!communicator_) return true;
  try {
    if (condition_ == Condition::kInStep) Meet("the end", News::kLeaving, "");
  } catch (const std::exception&) {
    return false;
  }
  return condition_ == Condition::kParted;
}

void Ranks::Communicate(const std::function<void(Communicator&)>& work) {
  SCULL_CHECK(condition_ == Condition::kInStep, "the ranks can no longer work together, as {}",
              condition_ == Condition::kParted ? "one has ended" : "an exchange has failed");
  communicator_->CheckThread();
  condition_ = Condition::kBroken;
  work(*communicator_);
  condition_ = Condition::kInStep;
}

std::vector<Ranks::Report> Ranks::Meet(std::string_view subject, News news, const std::string& text) {
  struct Header {
    uint64_t subject;
    int64_t length;
    News news;
  };
  std::vector<Report> reports;
  Communicate([&](Communicator& communicator) {
    std::vector<Header> headers(size());
    headers[rank()] = {HashName(subject), std::ssize(text), news};
    std::vector<int64_t> counts(size(), 1);
    communicator.Gather(headers.data(), sizeof(Header), counts);

    std::ranges::transform(headers, counts.begin(), &Header::length);
    std::string texts(std::reduce(counts.begin(), counts.end()), '\0');
    texts.replace(std::reduce(counts.begin(), counts.begin() + rank()), text.size(), text);
    communicator.Gather(texts.data(), 1, counts);
    for (size_t start = 0; const Header& header : headers) {
      reports.push_back({header.subject, header.news, texts.substr(start, header.length)});
      start += header.length;
    }
  });
  if (std::ranges::count(reports, News::kLeaving, &Report::news) > 0) condition_ = Condition::kParted;
  return reports;
}

std::vector<std::string> Ranks::Gather(std::string_view subject, const std::string& text) {
  if (!communicator_) return {text};
  std::vector<Report> reports = Meet(subject, News::kWell, text);
  if (const auto leaver = std::ranges::find(reports, News::kLeaving, &Report::news); leaver != reports.end())
    Fail("rank {} has ended before {}", leaver - reports.begin(), subject);
  const auto failed =
      std::ranges::find_if(reports, [](const Report& report) { return report.news != News::kWell; });
  if (failed != reports.end()) {
    ++shared_failures_;
    ThrowAlike(*failed, failed - reports.begin());
  }
  std::vector<std::string> texts;
  for (Report& report : reports) {
    if (report.subject != HashName(subject)) {
      ++shared_failures_;
      Fail("rank {} is at {}, but rank {} is not. All ranks must train and evaluate alike", rank(), subject,
           texts.size());
    }
    texts.push_back(std::move(report.text));
  }
  return texts;
}

bool Ranks::AllAgree(std::string_view subject, const std::function<bool()>& answer) {
  if (!communicator_) return answer();
  const int64_t failures_before = shared_failures_;
  bool agrees = false;
  try {
    agrees = answer();
  } catch (...) {
    // Otherwise the others know it already, from a meeting inside `answer`, or cannot be told.
    if (shared_failures_ == failures_before && condition_ == Condition::kInStep) {
      const Report failure = ReportCurrentException();
      Meet(subject, failure.news, failure.text);
      shared_failures_ += condition_ == Condition::kInStep ? 1 : 0;
    }
    throw;
  }
  return std::ranges::count(Gather(subject, agrees ? "" : "no"), "no") == 0;
}

void Ranks::Together(std::string_view subject, const std::function<void()>& work) {
  AllAgree(subject, [&] {
    work();
    return true;
  });
}

void Ranks::Broadcast(TensorMap& tensors) {
  if (!communicator_) return;
  Together("the sharing of weights", [&] {
    for (auto& [name, tensor] : tensors)
      tensor = rank() == 0 ? tensor.To(Device::kCpu) : Tensor::Uninitialized(tensor.type());
  });
  Communicate([&](Communicator& communicator) {
    for (auto& [name, tensor] : tensors) communicator.StartBroadcast({tensor.bytes(), tensor.byte_size()});
    communicator.Wait();
  });
}

}  // namespace scull::internal
