#pragma once

#include "kernels/cpu/product/product.h"

namespace scull::cpu {

// Whether the right operand is one column, which would leave all but a lane of a register tile empty.
bool SuitsColumnProduct(const GatheredMatrix<float>& left, const Panels<float>& right,
                        const Destination<float>& out);

// As Multiply, with the vectors along the terms.
void MultiplyByColumn(CpuContext& cpu, const GatheredMatrix<float>& left, const Panels<float>& right,
                      const Destination<float>& out);

}  // namespace scull::cpu
