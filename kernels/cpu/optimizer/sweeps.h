#pragma once

#include "kernels/update_rules.h"

namespace scull::cpu {

// Applies a rule to the elements [begin, end). `grads` starts at the first of them; null stands for zeros.
template <typename Rule>
using Sweep = void (*)(const Rule& rule, update::Arrays<typename Rule::Element> arrays, int64_t begin,
                       int64_t end, const typename Rule::Element* grads);

// In the best instruction set, for float32.
template <typename Rule>
Sweep<Rule> FastSweep();

}  // namespace scull::cpu
