#include "kernels/cuda/nn/softmax.h"
#include "kernels/label_layout.h"
#include "kernels/lane_index.h"
#include "kernels/sigmoid_loss.h"

namespace scull::cuda {
namespace {

// The class that each lane of scores is labelled with.
class HardLabels {
 public:
  static constexpr int64_t kIgnored = -1;

  HardLabels(const KernelContext& ctx, int64_t classes)
      : labels_(ctx.Input("Label")),
        classes_(classes),
        ignore_index_(ctx.Int("ignore_index")),
        fault_(StreamOf(ctx).ExpectFault(kLabelOutsideClasses)) {}

  // It is kIgnored after a fault too.
  __device__ int64_t operator[](int64_t lane) const {
    const int64_t label = labels_[lane];
    if (label == ignore_index_) return kIgnored;
    if (label >= 0 && label < classes_) return label;
    fault_.Report(lane, label, classes_, ignore_index_);
    return kIgnored;
  }

 private:
  Integers labels_;
  int64_t classes_;
  int64_t ignore_index_;
  FaultSite fault_;
};

template <typename T>
void ComputeLosses(const KernelContext& ctx, const AxisSplit scores, bool is_soft, const T* probabilities,
                   T* losses, T* matches = nullptr) {
  if (is_soft) {
    const T* weights = In<T>(ctx, "Label");
    const auto term = [=] __device__(int64_t i) { return -weights[i] * BoundedLog(probabilities[i]); };
    return Reduce<Sum<T>>(StreamOf(ctx), scores, term, losses);
  }
  const HardLabels labels(ctx, scores.length);
  const LaneIndex lanes(scores);
  ForEach(StreamOf(ctx), scores.lanes(), [=] __device__(int64_t lane) {
    const int64_t label = labels[lane];
    const T match =
        label == HardLabels::kIgnored ? 0 : probabilities[lanes.Start(lane) + label * lanes.step()];
    losses[lane] = label == HardLabels::kIgnored ? 0 : -BoundedLog(match);
    if (matches != nullptr) matches[lane] = match;
  });
}

template <typename T>
void WithSoftmax(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const AxisSplit scores = SplitAt(ctx.Input("Logits").shape(), ctx.Int("axis"));
  T* softmax = Out<T>(ctx, "Softmax");
  if (ctx.Bool("use_softmax")) {
    SoftmaxLanes(stream, In<T>(ctx, "Logits"), scores, softmax);
  } else {
    stream.Copy(softmax, Device::kCuda, In<T>(ctx, "Logits"), Device::kCuda, ctx.Input("Logits").byte_size());
  }
  ComputeLosses(ctx, scores, ctx.Bool("soft_label"), softmax, Out<T>(ctx, "Loss"));
}

template <typename T>
void PassBack(const KernelContext& ctx, const AxisSplit scores, bool of_logits, const T* softmax,
              const T* loss_grads, T* grads) {
  Stream& stream = StreamOf(ctx);
  const LaneIndex lanes(scores);
  if (ctx.Bool("soft_label")) {
    const T* weights = In<T>(ctx, "Label");
    return Tabulate(stream, scores.size(), grads, [=] __device__(int64_t i) {
      const T loss_grad = loss_grads[lanes.LaneOf(i)];
      return of_logits ? loss_grad * (softmax[i] - weights[i]) : -weights[i] * loss_grad / softmax[i];
    });
  }
  const HardLabels labels(ctx, scores.length);
  Tabulate(stream, scores.size(), grads, [=] __device__(int64_t i) -> T {
    const int64_t lane = lanes.LaneOf(i);
    const T probability = softmax[i];
    const int64_t label = labels[lane];
    const bool is_labelled = label == lanes.PositionOf(i);
    if (!of_logits) return is_labelled ? -loss_grads[lane] / probability : 0;
    return label == HardLabels::kIgnored ? 0 : loss_grads[lane] * (probability - is_labelled);
  });
}

template <typename T>
void WithSoftmaxGrad(KernelContext& ctx) {
  PassBack(ctx, SplitAt(ctx.Input("Softmax").shape(), ctx.Int("axis")), ctx.Bool("use_softmax"),
           In<T>(ctx, "Softmax"), In<T>(ctx, "Loss@GRAD"), Out<T>(ctx, "Logits@GRAD"));
}

template <typename T>
void CrossEntropy(KernelContext& ctx) {
  ComputeLosses(ctx, SplitAt(ctx.Input("X").shape(), -1), ctx.Bool("soft_label"), In<T>(ctx, "X"),
                Out<T>(ctx, "Y"));
}

template <typename T>
void CrossEntropyGrad(KernelContext& ctx) {
  PassBack(ctx, SplitAt(ctx.Input("X").shape(), -1), /*of_logits=*/false, In<T>(ctx, "X"),
           In<T>(ctx, "Y@GRAD"), Out<T>(ctx, "X@GRAD"));
}

template <typename T>
void CrossEntropy2(KernelContext& ctx) {
  ComputeLosses(ctx, SplitAt(ctx.Input("X").shape(), -1), /*is_soft=*/false, In<T>(ctx, "X"),
                Out<T>(ctx, "Y"), Out<T>(ctx, "MatchX"));
}

template <typename T>
void CrossEntropyGrad2(KernelContext& ctx) {
  const AxisSplit scores = SplitAt(ctx.Output("X@GRAD").shape(), -1);
  const HardLabels labels(ctx, scores.length);
  const Divisor classes(scores.length);
  const T* matches = In<T>(ctx, "MatchX");
  const T* arriving = In<T>(ctx, "Y@GRAD");
  Tabulate(StreamOf(ctx), scores.size(), Out<T>(ctx, "X@GRAD"), [=] __device__(int64_t i) {
    return labels[i / classes] == i % classes ? -arriving[i / classes] / matches[i / classes] : T{0};
  });
}

// Writes the losses or, if something is `arriving`, their gradient.
template <typename T>
void MapSigmoidLoss(const KernelContext& ctx, const T* arriving, T* out) {
  const int64_t size = ctx.Input("X").size();
  const T* x = In<T>(ctx, "X");
  const T* labels = In<T>(ctx, "Label");
  const auto ignored = static_cast<T>(ctx.Int("ignore_index"));
  int64_t* counted = ctx.Bool("normalize") ? StreamOf(ctx).Scratch<int64_t>(1) : nullptr;
  const auto counts = [=] __device__(int64_t i) { return int64_t{labels[i] != ignored}; };
  if (counted != nullptr) ReduceRows<Sum<int64_t>>(StreamOf(ctx), 1, size, counts, counted);
  Tabulate(StreamOf(ctx), size, out, [=] __device__(int64_t i) {
    const T term =
        arriving == nullptr ? SigmoidLossOf(x[i], labels[i]) : arriving[i] * (Sigmoid(x[i]) - labels[i]);
    return labels[i] == ignored ? T{0} : term / static_cast<T>(counted == nullptr ? 1 : *counted);
  });
}

template <typename T>
void SigmoidLoss(KernelContext& ctx) {
  MapSigmoidLoss<T>(ctx, nullptr, Out<T>(ctx, "Out"));
}

template <typename T>
void SigmoidLossGrad(KernelContext& ctx) {
  MapSigmoidLoss(ctx, In<T>(ctx, "Out@GRAD"), Out<T>(ctx, "X@GRAD"));
}

SCULL_REGISTER_TYPED_KERNEL(cross_entropy, Device::kCuda, CrossEntropy, float, double);
SCULL_REGISTER_TYPED_KERNEL(cross_entropy_grad, Device::kCuda, CrossEntropyGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(cross_entropy2, Device::kCuda, CrossEntropy2, float, double);
SCULL_REGISTER_TYPED_KERNEL(cross_entropy_grad2, Device::kCuda, CrossEntropyGrad2, float, double);
SCULL_REGISTER_TYPED_KERNEL(sigmoid_cross_entropy_with_logits, Device::kCuda, SigmoidLoss, float, double);
SCULL_REGISTER_TYPED_KERNEL(sigmoid_cross_entropy_with_logits_grad, Device::kCuda, SigmoidLossGrad, float,
                            double);
SCULL_REGISTER_TYPED_KERNEL(softmax_with_cross_entropy, Device::kCuda, WithSoftmax, float, double);
SCULL_REGISTER_TYPED_KERNEL(softmax_with_cross_entropy_grad, Device::kCuda, WithSoftmaxGrad, float, double);

}  // namespace
}  // namespace scull::cuda
