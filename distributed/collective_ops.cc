// The ops that InsertCollectives brings in. They work on the step's Exchange, so their order matters: an op's
// Done is the next one's After.
#include <algorithm>

#include "distributed/exchange.h"
#include "distributed/scaled_copy.h"
#include "framework/elements.h"
#include "scull/kernel.h"
#include "scull/op_schema.h"

namespace scull::internal {
namespace {

void InferDone(ShapeContext& ctx) { ctx.SetOutput("Done", {DType::kBool}); }

void MarkDone(const KernelContext& ctx) { *ctx.Output("Done").data<bool>() = true; }

void SumDivisor(KernelContext& ctx) {
  const double total = Exchange::Current().SumDivisor(static_cast<double>(ReadElement(ctx.Input("X"), 0)));
  StoreNumber(total, ctx.Output("Out").dtype(), ctx.Output("Out").bytes());
}

SCULL_REGISTER_OP(private_sum_divisor)
    .Doc("An all-reduce of the one number that the loss is divided by.")
    .Input("X")
    .Output("Out")
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", ctx.Input("X").type()); });
SCULL_REGISTER_KERNEL(private_sum_divisor, Device::kCpu, SumDivisor);

void Weigh(KernelContext& ctx) {
  Number weight = 1;
  if (const Tensor* terms = ctx.OptionalInput("Terms")) weight = terms->size();
  if (const Tensor* count = ctx.OptionalInput("Count")) weight = ReadElement(*count, 0);
  Exchange::Current().SetWeight(static_cast<double>(weight));
  MarkDone(ctx);
}

SCULL_REGISTER_OP(private_weigh_share)
    .Doc("This rank's weight is the number of elements of Terms, or the value of Count, or else 1.")
    .Input("Loss", kNoNeedBuffer)
    .Input("Terms", kOptional | kNoNeedBuffer)
    .Input("Count", kOptional)
    .Output("Done")
    .InferShape(InferDone);
SCULL_REGISTER_KERNEL(private_weigh_share, Device::kCpu, Weigh);

void CopyElements(const Exchange::Bucket& bucket, const std::byte* from, int64_t count, double factor,
                  std::byte* to) {
  const DType dtype = bucket.elements.dtype();
  if (bucket.is_summed) return ScaledCopy(dtype, from, count, factor, to);
  std::copy_n(from, count * SizeOf(dtype), to);
}

void InferStartBucket(ShapeContext& ctx) {
  const auto parameters = ctx.Inputs("Param");
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Tensor& value = *ctx.Inputs("X")[i];
    SCULL_CHECK(value.dtype() == parameters[i]->dtype() && Agree(value.size(), parameters[i]->size()),
                "a value of {} does not fit its parameter of {}", value.type(), parameters[i]->type());
  }
  InferDone(ctx);
}

void StartBucket(KernelContext& ctx) {
  Exchange& exchange = Exchange::Current();
  Exchange::Bucket& bucket = exchange.bucket(ctx.Int("bucket"));
  std::byte* to = bucket.elements.bytes();
  for (const Tensor* value : ctx.Inputs("X")) {
    CopyElements(bucket, value->bytes(), value->size(), exchange.weight(), to);
    to += value->byte_size();
  }
  exchange.StartNextBucket();
  MarkDone(ctx);
}

SCULL_REGISTER_OP(private_start_bucket)
    .Doc("Starts an all-reduce of X, which are the gradients of Param, or a broadcast of their new values.")
    .Input("After")
    .Input("X", kList)
    .Input("Param", kList | kNoNeedBuffer)
    .Output("Done")
    .Attr("bucket", int64_t{0})
    .InferShape(InferStartBucket);
SCULL_REGISTER_KERNEL(private_start_bucket, Device::kCpu, StartBucket);

void SumRows(KernelContext& ctx) {
  RowSums& sums = Exchange::Current().table(ctx.Int("table"));
  const auto ids = ctx.Inputs("Ids");
  int64_t count = 0;
  for (const Tensor* some : ids) count += some->size();
  sums.Clear(count);
  for (size_t i = 0; i < ids.size(); ++i)
    sums.Add(*ids[i], *ctx.Inputs("Grad")[i], ctx.Ints("padding_ids")[i]);
  MarkDone(ctx);
}

SCULL_REGISTER_OP(private_sum_rows)
    .Doc("Readies the gradient of a table for sending. The lists have an entry for each lookup.")
    .Input("After")
    .Input("Ids", kList)
    .Input("Grad", kList)
    .Output("Done")
    .Attr("table", int64_t{0})
    .Attr("padding_ids", std::vector<int64_t>())
    .InferShape(InferDone);
SCULL_REGISTER_KERNEL(private_sum_rows, Device::kCpu, SumRows);

void InferFinish(ShapeContext& ctx) {
  const Tensor& loss = ctx.Input("Loss");
  SCULL_CHECK(Agree(loss.size(), 1), "it must be one number, such as a mean, but has shape {}", loss.shape());
  ctx.SetOutput("Out", loss.type());
  InferDone(ctx);
}

void Finish(KernelContext& ctx) {
  const double loss = Exchange::Current().Finish(static_cast<double>(ReadElement(ctx.Input("Loss"), 0)));
  StoreNumber(loss, ctx.Output("Out").dtype(), ctx.Output("Out").bytes());
  MarkDone(ctx);
}

SCULL_REGISTER_OP(private_await_ranks)
    .Doc("Waits for the buckets, and all-gathers the rows. Out is the loss of the whole batch.")
    .Input("After")
    .Input("Loss")
    .Output("Out")
    .Output("Done")
    .InferShape(InferFinish);
SCULL_REGISTER_KERNEL(private_await_ranks, Device::kCpu, Finish);

void InferTakeBucket(ShapeContext& ctx) {
  const auto parameters = ctx.Inputs("Param");
  for (size_t i = 0; i < parameters.size(); ++i) ctx.SetOutput("Out", i, parameters[i]->type());
}

void TakeBucket(KernelContext& ctx) {
  Exchange& exchange = Exchange::Current();
  const Exchange::Bucket& bucket = exchange.bucket(ctx.Int("bucket"));
  const std::byte* from = bucket.elements.bytes();
  for (Tensor* value : ctx.Outputs("Out")) {
    CopyElements(bucket, from, value->size(), exchange.scale(), value->bytes());
    from += value->byte_size();
  }
}

SCULL_REGISTER_OP(private_take_bucket)
    .Doc("The results of a bucket's collective.")
    .Input("After")
    .Input("Param", kList | kNoNeedBuffer)
    .Output("Out", kList)
    .Attr("bucket", int64_t{0})
    .InferShape(InferTakeBucket);
SCULL_REGISTER_KERNEL(private_take_bucket, Device::kCpu, TakeBucket);

void InferTakeRows(ShapeContext& ctx) {
  ctx.SetOutput("Ids", {DType::kInt64, {kUnknownSize}});
  ctx.SetOutput("Rows", {ctx.Input("W").dtype(), {kUnknownSize, ctx.Input("W").shape()[1]}});
}

void TakeRows(KernelContext& ctx) {
  const RowSums& sums = Exchange::Current().table(ctx.Int("table"));
  std::copy_n(sums.ids().bytes(), sums.ids().byte_size(), ctx.SizeOutput("Ids", sums.ids().type())->bytes());
  std::copy_n(sums.rows().bytes(), sums.rows().byte_size(),
              ctx.SizeOutput("Rows", sums.rows().type())->bytes());
}

SCULL_REGISTER_OP(private_take_rows)
    .Doc("The gradient of the table W, as all ranks' Ids and their Rows.")
    .Input("After")
    .Input("W", kNoNeedBuffer)
    .Output("Ids", kSizedByKernel)
    .Output("Rows", kSizedByKernel)
    .Attr("table", int64_t{0})
    .InferShape(InferTakeRows);
SCULL_REGISTER_KERNEL(private_take_rows, Device::kCpu, TakeRows);

}  // namespace
}  // namespace scull::internal
