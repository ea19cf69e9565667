#include "framework/device_stream.h"
#include "framework/tensor_access.h"
#include "scull/kernel.h"
#include "scull/op_schema.h"

namespace scull::internal {
namespace {

void Transfer(KernelContext& ctx) {
  const Tensor& from = ctx.Input("X");
  Tensor& to = ctx.Output("Out");
  // Only a feed can be in the right place already, and a feed stays as it is until the run ends.
  if (from.device() == to.device()) return TensorAccess::SetMemory(to, from.bytes());
  static_cast<DeviceStream&>(ctx.cuda())
      .Copy(to.bytes(), to.device(), from.bytes(), from.device(), from.byte_size());
}

SCULL_REGISTER_OP(private_transfer)
    .Doc("X on the device that the plan chose for Out.")
    .Input("X")
    .Output("Out")
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", ctx.Input("X").type()); });
SCULL_REGISTER_KERNEL(private_transfer, Device::kCuda, Transfer);

}  // namespace
}  // namespace scull::internal
