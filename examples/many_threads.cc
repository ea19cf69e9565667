// Serves one model from many threads. They share a Plan, and so its weights, and each has a Session.
#include <scull/model_io.h>
#include <scull/session.h>
#include <scull/tensor_io.h>

#include <algorithm>
#include <future>
#include <iostream>
#include <vector>

namespace {

constexpr int kThreads = 8;
constexpr int kRunsOfEach = 100;

bool Same(const scull::TensorMap& some, const scull::TensorMap& others) {
  return std::ranges::all_of(some, [&](const auto& entry) {
    const scull::Tensor& a = entry.second;
    const scull::Tensor& b = others.at(entry.first);
    return a.type() == b.type() && std::equal(a.bytes(), a.bytes() + a.byte_size(), b.bytes());
  });
}

// Returns how many runs gave the expected results.
int Serve(const scull::Plan& plan, const scull::TensorMap& feeds, const scull::TensorMap& expected) {
  scull::Session session(plan);
  int right = 0;
  for (int run = 0; run < kRunsOfEach; ++run) right += Same(session.Run(feeds), expected) ? 1 : 0;
  return right;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: many_threads MODEL INPUTS.npz\n";
    return 2;
  }
  const scull::Plan plan(scull::LoadModel(argv[1]));
  const scull::TensorMap feeds = scull::LoadNpz(argv[2]);
  const scull::TensorMap expected = scull::Session(plan).Run(feeds);

  // A future also carries a thread's Error back to this one.
  std::vector<std::future<int>> threads(kThreads);
  for (auto& thread : threads)
    thread = std::async(std::launch::async, [&] { return Serve(plan, feeds, expected); });
  int right = 0;
  for (auto& thread : threads) right += thread.get();

  std::cout << right << " of " << kThreads * kRunsOfEach << " runs on " << kThreads
            << " threads gave the same bits\n";
  return right == kThreads * kRunsOfEach ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "many_threads: " << error.what() << '\n';
  return 1;
}
