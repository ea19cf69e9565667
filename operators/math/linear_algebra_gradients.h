#pragma once

#include "scull/grad_context.h"

namespace scull::operators {

// The transposed inverse of each matrix, times its factor.
Value ScaledCofactors(Value matrices, Value factors);

void MakeSolveGrad(GradContext& ctx);
void MakeTriangularGrad(GradContext& ctx);
void MakeCholeskyGrad(GradContext& ctx);
void MakePowerGrad(GradContext& ctx);

}  // namespace scull::operators
