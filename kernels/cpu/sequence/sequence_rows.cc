#include "kernels/cpu/copy_tensor.h"
#include "kernels/cpu/sequence/sequences.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Rows of X, and where they lie in Out.
struct Run {
  int64_t in_x;
  int64_t in_out;
  int64_t rows;
};

int64_t RowWidth(const Tensor& tensor) { return tensor.shape().Count(1, tensor.rank()); }
int64_t RowBytes(const Tensor& tensor) {
  return tensor.size() == 0 ? 0 : static_cast<int64_t>(tensor.byte_size()) / tensor.shape()[0];
}

auto CopyToOut(const Tensor& x, Tensor& out) {
  return [from = x.bytes(), to = out.bytes(), row = RowBytes(out)](const Run& run) {
    std::copy_n(from + run.in_x * row, run.rows * row, to + run.in_out * row);
  };
}

auto CopyToX(const Tensor& out_grad, Tensor& x_grad) {
  return [from = out_grad.bytes(), to = x_grad.bytes(), row = RowBytes(out_grad)](const Run& run) {
    std::copy_n(from + run.in_out * row, run.rows * row, to + run.in_x * row);
  };
}

Tensor& Cleared(Tensor& tensor) {
  std::fill_n(tensor.bytes(), tensor.byte_size(), std::byte{0});
  return tensor;
}

template <typename Visitor>
void ForEachUnpaddedRun(const Lod::Offsets& offsets, int64_t steps, const Visitor& visit) {
  for (int64_t i = 0; i + 1 < std::ssize(offsets); ++i) {
    const int64_t length = offsets[i + 1] - offsets[i];
    SCULL_CHECK(length <= steps, "sequence {} has {} rows, but X has only {} steps", i, length, steps);
    visit({i * steps, offsets[i], length});
  }
}

void SequenceUnpad(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Integers lengths(ctx.Input("Length"));
  const int64_t steps = x.shape()[1];
  const std::span offsets = ScratchOffsets(ctx.cpu(), x.shape()[0]);
  for (int64_t i = 0; i < x.shape()[0]; ++i)
    offsets[i + 1] = offsets[i] + ReadLength(lengths, i, steps, "Length");
  const Shape row = x.rank() == 2 ? Shape{1} : x.shape().Slice(2, x.rank());
  Tensor& out = SizeSequences(ctx, "Out", x.dtype(), row, offsets);
  ForEachUnpaddedRun(out.lod()[0], steps, CopyToOut(x, out));
}

void SequenceUnpadGrad(KernelContext& ctx) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  Tensor& x_grad = Cleared(ctx.Output("X@GRAD"));
  ForEachUnpaddedRun(out_grad.lod()[0], x_grad.shape()[1], CopyToX(out_grad, x_grad));
}

// Each of `sequences`, or each row if that is null, is repeated as often as `repeats` tells.
struct Expansion {
  template <typename Visitor>
  void ForEachRun(const Visitor& visit) const {
    int64_t in_out = 0;
    for (int64_t i = 0; i + 1 < std::ssize(repeats); ++i) {
      const int64_t first = sequences != nullptr ? (*sequences)[i] : i;
      const int64_t rows = sequences != nullptr ? (*sequences)[i + 1] - first : 1;
      for (int64_t copy = repeats[i]; copy < repeats[i + 1]; ++copy, in_out += rows)
        visit({first, in_out, rows});
    }
  }

  const Lod::Offsets& repeats;
  const Lod::Offsets* sequences = nullptr;
};

Expansion OfSequences(const KernelContext& ctx) {
  const Lod& x = ctx.Input("X").lod();
  const Lod& y = ctx.Input("Y").lod();
  const auto level = static_cast<int>(ctx.Int("ref_level"));
  return {level == -1 ? y.back() : y[level], x.empty() ? nullptr : &x[0]};
}

Expansion OfRows(const KernelContext& ctx) { return {ctx.Input("Y").lod()[0]}; }

void Expand(const KernelContext& ctx, const Expansion& expansion) {
  expansion.ForEachRun(CopyToOut(ctx.Input("X"), ctx.Output("Out")));
}

template <typename T>
void AddUpCopies(const KernelContext& ctx, const Expansion& expansion) {
  const int64_t width = RowWidth(ctx.Input("X"));
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  T* x_grad = Cleared(ctx.Output("X@GRAD")).data<T>();
  expansion.ForEachRun([=](const Run& run) {
    T* sums = x_grad + run.in_x * width;
    std::transform(sums, sums + run.rows * width, out_grad + run.in_out * width, sums, std::plus());
  });
}

void SequenceExpand(KernelContext& ctx) { Expand(ctx, OfSequences(ctx)); }
void SequenceExpandAs(KernelContext& ctx) { Expand(ctx, OfRows(ctx)); }

template <typename T>
void SequenceExpandGrad(KernelContext& ctx) {
  AddUpCopies<T>(ctx, OfSequences(ctx));
}

template <typename T>
void SequenceExpandAsGrad(KernelContext& ctx) {
  AddUpCopies<T>(ctx, OfRows(ctx));
}

// Calls visit(index of the input, run).
template <typename Visitor>
void ForEachJoinedRun(const KernelContext& ctx, const Visitor& visit) {
  const auto parts = ctx.Inputs("X");
  int64_t in_out = 0;
  for (size_t i = 0; i + 1 < parts[0]->lod()[0].size(); ++i) {
    for (size_t part = 0; part < parts.size(); ++part) {
      const Lod::Offsets& offsets = parts[part]->lod()[0];
      const Run run{offsets[i], in_out, offsets[i + 1] - offsets[i]};
      visit(part, run);
      in_out += run.rows;
    }
  }
}

void SequenceConcat(KernelContext& ctx) {
  const auto parts = ctx.Inputs("X");
  Tensor& out = ctx.Output("Out");
  ForEachJoinedRun(ctx, [&](size_t part, const Run& run) { CopyToOut(*parts[part], out)(run); });
}

void SequenceConcatGrad(KernelContext& ctx) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  const auto grads = ctx.Outputs("X@GRAD");
  ForEachJoinedRun(ctx, [&](size_t part, const Run& run) {
    if (grads[part] != nullptr) CopyToX(out_grad, *grads[part])(run);
  });
}

void SequenceReverse(KernelContext& ctx) {
  const Lod::Offsets& offsets = ctx.Input("X").lod()[0];
  const auto copy = CopyToOut(ctx.Input("X"), ctx.Output("Y"));
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    for (int64_t row = offsets[i]; row < offsets[i + 1]; ++row)
      copy({row, offsets[i] + (offsets[i + 1] - 1 - row), 1});
  }
}

// Returns the number of rows in all slices.
template <typename Visitor>
int64_t ForEachSlice(const KernelContext& ctx, const Visitor& visit) {
  const Lod::Offsets& offsets = ctx.Input("X").lod()[0];
  const Integers starts(ctx.Input("Offset"));
  const Integers lengths(ctx.Input("Length"));
  int64_t in_out = 0;
  for (int64_t i = 0; i + 1 < std::ssize(offsets); ++i) {
    const int64_t rows = offsets[i + 1] - offsets[i];
    SCULL_CHECK(starts[i] >= 0 && lengths[i] >= 0 && lengths[i] <= rows - starts[i],
                "Offset {} and Length {} do not lie within sequence {}, which has {} rows", starts[i],
                lengths[i], i, rows);
    visit(Run{offsets[i] + starts[i], in_out, lengths[i]});
    in_out += lengths[i];
  }
  return in_out;
}

void SequenceSlice(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const std::span offsets = ScratchOffsets(ctx.cpu(), std::ssize(x.lod()[0]) - 1);
  size_t sequences = 0;
  ForEachSlice(ctx, [&](const Run& run) { offsets[++sequences] = run.in_out + run.rows; });
  ForEachSlice(ctx,
               CopyToOut(x, SizeSequences(ctx, "Out", x.dtype(), x.shape().Slice(1, x.rank()), offsets)));
}

void SequenceSliceGrad(KernelContext& ctx) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  const int64_t rows = ForEachSlice(ctx, [](const Run&) {});
  SCULL_CHECK(rows == out_grad.shape()[0], "the slices have {} rows, but Out@GRAD has {}", rows,
              out_grad.shape()[0]);
  ForEachSlice(ctx, CopyToX(out_grad, Cleared(ctx.Output("X@GRAD"))));
}

Lod NewLod(const KernelContext& ctx) {
  std::span offsets = ctx.Ints("target_lod");
  if (const Tensor* y = ctx.OptionalInput("Y")) {
    if (!y->lod().empty()) return y->lod();
    const Integers given(*y);
    int64_t* widened = ctx.cpu().Scratch<int64_t>(y->size());
    for (int64_t i = 0; i < y->size(); ++i) widened[i] = given[i];
    offsets = {widened, widened + y->size()};
  }
  const Lod& own = ctx.Input("X").lod();
  return MakeLod(ctx.Output("Out").lod(), offsets, own, ctx.Bool("append") ? own.levels() : 0);
}

void LodReset(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  CopyTensor(ctx.cpu(), x, *ctx.SizeOutput("Out", {x.dtype(), x.shape(), NewLod(ctx)}));
}

void CopyX(KernelContext& ctx) { CopyTensor(ctx.cpu(), ctx.Input("X"), ctx.Output("Out")); }

SCULL_REGISTER_KERNEL(sequence_unpad, Device::kCpu, SequenceUnpad);
SCULL_REGISTER_KERNEL(sequence_unpad_grad, Device::kCpu, SequenceUnpadGrad);
SCULL_REGISTER_KERNEL(sequence_expand, Device::kCpu, SequenceExpand);
SCULL_REGISTER_TYPED_KERNEL(sequence_expand_grad, Device::kCpu, SequenceExpandGrad, float, double);
SCULL_REGISTER_KERNEL(sequence_expand_as, Device::kCpu, SequenceExpandAs);
SCULL_REGISTER_TYPED_KERNEL(sequence_expand_as_grad, Device::kCpu, SequenceExpandAsGrad, float, double);
SCULL_REGISTER_KERNEL(sequence_concat, Device::kCpu, SequenceConcat);
SCULL_REGISTER_KERNEL(sequence_concat_grad, Device::kCpu, SequenceConcatGrad);
SCULL_REGISTER_KERNEL(sequence_reverse, Device::kCpu, SequenceReverse);
SCULL_REGISTER_KERNEL(sequence_reshape, Device::kCpu, CopyX);
SCULL_REGISTER_KERNEL(sequence_slice, Device::kCpu, SequenceSlice);
SCULL_REGISTER_KERNEL(sequence_slice_grad, Device::kCpu, SequenceSliceGrad);
SCULL_REGISTER_KERNEL(lod_reset, Device::kCpu, LodReset);

}  // namespace
}  // namespace scull::cpu
