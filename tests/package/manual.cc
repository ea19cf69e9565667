// Runs one block of the manual's C++ code. tests/test_docs.py writes the two included files.
#include <chrono>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <thread>

#include "headers.inc"

int main(int /*argc*/, char** argv) {
  // What a block may use without declaring it.
  const scull::Model model = scull::LoadModel("MODEL");
  const scull::Plan plan(model);
  scull::Session session(plan);
  const scull::TensorMap feeds = scull::LoadNpz("inputs.npz");
  const scull::Tensor words = feeds.at("words");

  switch (std::stoi(argv[1])) {
#include "blocks.inc"
    default: return 1;
  }
}
