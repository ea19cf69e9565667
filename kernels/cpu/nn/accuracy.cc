#include "framework/elements.h"
#include "kernels/cpu/integers.h"
#include "kernels/label_layout.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Accuracy(KernelContext& ctx) {
  const Integers guesses(ctx.Input("Indices"));
  const Integers labels(ctx.Input("Label"));
  const int64_t rows = ctx.Input("Indices").shape()[0];
  const int64_t width = ctx.Input("Indices").shape()[1];
  int64_t correct = 0;
  for (int64_t row = 0; row < rows; ++row) {
    SCULL_CHECK(labels[row] >= 0, kNegativeLabel, row, labels[row]);
    bool found = false;
    for (int64_t i = 0; i < width; ++i) found |= guesses[row * width + i] == labels[row];
    correct += found ? 1 : 0;
  }
  *ctx.Output("Accuracy").data<float>() =
      rows == 0 ? 0 : static_cast<float>(correct) / static_cast<float>(rows);
  if (Tensor* count = ctx.OptionalOutput("Correct")) StoreNumber(correct, count->dtype(), count->bytes());
  if (Tensor* count = ctx.OptionalOutput("Total")) StoreNumber(rows, count->dtype(), count->bytes());
}

SCULL_REGISTER_KERNEL(accuracy, Device::kCpu, Accuracy);

}  // namespace
}  // namespace scull::cpu
