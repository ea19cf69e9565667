#include "kernels/cuda/nn/softmax.h"
#include "kernels/label_layout.h"

namespace scull::cuda {
namespace {

// Hard and soft labels alike, as the weight that each score has in its lane's loss.
template <typename T>
class Labels {
 public:
  Labels(const KernelContext& ctx, const Shape& scores)
      : layout_{SplitAt(scores, ctx.Int("axis")), ctx.Bool("soft_label"), ctx.Int("ignore_index")},
        hard_(ctx.Input("Label")),
        soft_(layout_.soft ? In<T>(ctx, "Label") : nullptr) {}

  constexpr const AxisSplit& scores() const { return layout_.scores; }
  __device__ bool Ignores(int64_t lane) const { return !layout_.soft && hard_[lane] == layout_.ignore_index; }
  // Hard labels pass over the other scores, whose logarithm may be NaN.
  __device__ bool Counts(int64_t score) const {
    const int64_t lane = scores().LaneOf(score);
    return layout_.soft || (!Ignores(lane) && hard_[lane] == scores().PositionOf(score));
  }
  __device__ T Weight(int64_t score) const { return layout_.soft ? soft_[score] : Counts(score); }

  void Check(Stream& stream) const {
    if (layout_.soft) return;
    const FaultSite fault = stream.ExpectFault(kLabelOutsideClasses);
    ForEach(stream, scores().lanes(), [=, *this] __device__(int64_t lane) {
      if (const int64_t label = hard_[lane]; !Ignores(lane) && (label < 0 || label >= scores().length))
        fault.Report(lane, label, scores().length, layout_.ignore_index);
    });
  }

 private:
  LabelLayout layout_;
  Integers hard_;
  const T* soft_;
};

template <typename T>
void WithSoftmax(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Labels<T> labels(ctx, ctx.Input("Logits").shape());
  labels.Check(stream);
  T* softmax = Out<T>(ctx, "Softmax");
  if (ctx.Bool("use_softmax")) {
    SoftmaxLanes(stream, In<T>(ctx, "Logits"), labels.scores(), softmax);
  } else {
    stream.Copy(softmax, Device::kCuda, In<T>(ctx, "Logits"), Device::kCuda, ctx.Input("Logits").byte_size());
  }
  const auto loss_of = [=] __device__(int64_t i) {
    return labels.Counts(i) ? -labels.Weight(i) * BoundedLog(softmax[i]) : T{0};
  };
  Reduce<Sum>(stream, labels.scores(), loss_of, Out<T>(ctx, "Loss"));
}

template <typename T>
void WithSoftmaxGrad(KernelContext& ctx) {
  const Labels<T> labels(ctx, ctx.Input("Softmax").shape());
  labels.Check(StreamOf(ctx));
  const bool of_logits = ctx.Bool("use_softmax");
  const T* softmax = In<T>(ctx, "Softmax");
  const T* loss_grads = In<T>(ctx, "Loss@GRAD");
  T* grads = Out<T>(ctx, "Logits@GRAD");
  ForEach(StreamOf(ctx), labels.scores().size(), [=] __device__(int64_t i) {
    const int64_t lane = labels.scores().LaneOf(i);
    if (of_logits) {
      grads[i] = labels.Ignores(lane) ? 0 : loss_grads[lane] * (softmax[i] - labels.Weight(i));
    } else {
      grads[i] = labels.Counts(i) ? -labels.Weight(i) * loss_grads[lane] / softmax[i] : 0;
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(softmax_with_cross_entropy, Device::kCuda, WithSoftmax, float, double);
SCULL_REGISTER_TYPED_KERNEL(softmax_with_cross_entropy_grad, Device::kCuda, WithSoftmaxGrad, float, double);

}  // namespace
}  // namespace scull::cuda
