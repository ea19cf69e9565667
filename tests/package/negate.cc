#include <scull/kernel.h>
#include <scull/op_schema.h>

namespace {

void Negate(scull::KernelContext& ctx) {
  const scull::Tensor& x = ctx.Input("X");
  std::transform(x.data<float>(), x.data<float>() + x.size(), ctx.Output("Out").data<float>(), std::negate());
}

SCULL_REGISTER_OP(negate).Input("X").Output("Out").InferShape([](scull::ShapeContext& ctx) {
  ctx.SetOutput("Out", ctx.Input("X").type());
});
SCULL_REGISTER_KERNEL(negate, scull::Device::kCpu, Negate);

}  // namespace
