#include <scull/op_schema.h>

namespace {

void InferLikeInput(scull::ShapeContext& ctx) { ctx.SetOutput("Out", ctx.Input("X").type()); }

SCULL_REGISTER_OP(innocent).Input("X").Output("Out").InferShape(InferLikeInput);
SCULL_REGISTER_OP(relu).Input("X").Output("Out").InferShape(InferLikeInput);

}  // namespace
