#include "kernels/cpu/copy_tensor.h"
#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/integers.h"
#include "kernels/cpu/optimizer/sweeps.h"
#include "kernels/table_ids.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename Rule, typename T = typename Rule::Element>
void PlainSweep(const Rule& rule, update::Arrays<T> arrays, int64_t begin, int64_t end, const T* grads) {
  for (int64_t at = begin; at < end; ++at) rule(arrays, at, grads == nullptr ? 0 : grads[at - begin]);
}

struct Use {
  int64_t row;       // Of the table.
  int64_t position;  // Among the ids.

  auto operator<=>(const Use&) const = default;
};

std::span<const Use> SortUses(const KernelContext& ctx) {
  const Integers ids(ctx.Input("Ids"));
  const TableIds table(ctx, "Param");
  Use* const uses = ctx.cpu().Scratch<Use>(ctx.Input("Ids").size());
  Use* end = uses;
  for (int64_t position = 0; position < ctx.Input("Ids").size(); ++position) {
    const int64_t id = ids[position];
    if (table.IsPadding(id)) continue;
    SCULL_CHECK(table.Holds(id), kIdOutsideTable, position, id, table.rows - 1);
    *end++ = {id, position};
  }
  std::sort(uses, end);
  return {uses, end};
}

template <typename Rule>
class Update {
 public:
  using T = typename Rule::Element;

  Update(const KernelContext& ctx, Sweep<Rule> sweep)
      : ctx_(ctx),
        sweep_(sweep),
        rule_(ctx),
        arrays_(update::CarryOver<Rule>(
            ctx, [&](const Tensor& from, Tensor& to) { CopyTensor(ctx.cpu(), from, to); })),
        grads_(ctx.Input("Grad").data<T>()) {
    rule_.Begin();
  }

  void Dense() const {
    Run(ctx_.Input("Param").size(), 1,
        [&](const Part& part) { sweep_(rule_, arrays_, part.begin, part.end, grads_ + part.begin); });
  }

  // One pass over the table, with no dense gradient in between.
  void Sparse() const {
    const std::span<const Use> uses = SortUses(ctx_);
    const Shape& table = ctx_.Input("Param").shape();
    const int64_t width = table[1];
    const auto sweep_unused = [&](int64_t first_row, int64_t end_row) {
      if (rule_.moves_without_gradient) sweep_(rule_, arrays_, first_row * width, end_row * width, nullptr);
    };
    Run(table[0], width, [&](const Part& part) {
      T* sum = part.cpu.Scratch<T>(width);
      int64_t row = part.begin;
      for (auto use = std::ranges::lower_bound(uses, row, {}, &Use::row);
           use != uses.end() && use->row < part.end; ++row) {
        sweep_unused(row, use->row);
        std::fill_n(sum, width, T{0});
        for (row = use->row; use != uses.end() && use->row == row; ++use)
          std::transform(sum, sum + width, grads_ + use->position * width, sum, std::plus());
        sweep_(rule_, arrays_, row * width, (row + 1) * width, sum);
      }
      sweep_unused(row, part.end);
    });
  }

 private:
  template <typename Body>
  void Run(int64_t items, int64_t item_size, const Body& body) const {
    ctx_.cpu().ParallelFor(rule_.is_skipped ? 0 : items, GrainForBytes(item_size * sizeof(T)),
                           [&](const Part& part) {
                             // The moments of a rare word decay into denormals, which would slow the sweep
                             // down tenfold.
                             const FlushedDenormals flushed;
                             body(part);
                           });
    if constexpr (requires { rule_.Finish(); }) rule_.Finish();
  }

  const KernelContext& ctx_;
  Sweep<Rule> sweep_;
  Rule rule_;
  update::Arrays<T> arrays_;
  const T* grads_;
};

template <template <typename> typename Rule>
struct Kernels {
  template <typename T>
  static void Plain(KernelContext& ctx) {
    Update<Rule<T>>(ctx, PlainSweep).Dense();
  }

  template <typename T>
  static void Tuned(KernelContext& ctx) {
    Update<Rule<T>>(ctx, FastSweep<Rule<T>>()).Dense();
  }

  template <typename T>
  static void Sparse(KernelContext& ctx) {
    Sweep<Rule<T>> sweep = PlainSweep;
    if constexpr (std::is_same_v<T, float>) sweep = FastSweep<Rule<T>>();
    Update<Rule<T>>(ctx, sweep).Sparse();
  }
};

SCULL_REGISTER_TYPED_KERNEL(sgd, Device::kCpu, Kernels<update::Sgd>::Plain, float, double);
SCULL_REGISTER_TYPED_KERNEL(sgd, Device::kCpu, Kernels<update::Sgd>::Tuned, float).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(private_sgd, Device::kCpu, Kernels<update::Sgd>::Sparse, float, double);

SCULL_REGISTER_TYPED_KERNEL(momentum, Device::kCpu, Kernels<update::Momentum>::Plain, float, double);
SCULL_REGISTER_TYPED_KERNEL(momentum, Device::kCpu, Kernels<update::Momentum>::Tuned, float).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(private_momentum, Device::kCpu, Kernels<update::Momentum>::Sparse, float, double);

SCULL_REGISTER_TYPED_KERNEL(adagrad, Device::kCpu, Kernels<update::Adagrad>::Plain, float, double);
SCULL_REGISTER_TYPED_KERNEL(adagrad, Device::kCpu, Kernels<update::Adagrad>::Tuned, float).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(private_adagrad, Device::kCpu, Kernels<update::Adagrad>::Sparse, float, double);

SCULL_REGISTER_TYPED_KERNEL(adadelta, Device::kCpu, Kernels<update::Adadelta>::Plain, float, double);
SCULL_REGISTER_TYPED_KERNEL(adadelta, Device::kCpu, Kernels<update::Adadelta>::Tuned, float).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(private_adadelta, Device::kCpu, Kernels<update::Adadelta>::Sparse, float, double);

SCULL_REGISTER_TYPED_KERNEL(adam, Device::kCpu, Kernels<update::Adam>::Plain, float, double);
SCULL_REGISTER_TYPED_KERNEL(adam, Device::kCpu, Kernels<update::Adam>::Tuned, float).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(private_adam, Device::kCpu, Kernels<update::Adam>::Sparse, float, double);

SCULL_REGISTER_TYPED_KERNEL(adamw, Device::kCpu, Kernels<update::AdamW>::Plain, float, double);
SCULL_REGISTER_TYPED_KERNEL(adamw, Device::kCpu, Kernels<update::AdamW>::Tuned, float).Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
