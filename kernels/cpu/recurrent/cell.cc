#include "kernels/cpu/recurrent/cell.h"

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/recurrent/cell.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/float_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

using FloatCell = Cell<float>;

// Whole vectors and partial ones share the code of a cell, which is long.
class Lanes {
 public:
  HWY_INLINE Lanes(int64_t offset, int64_t count) : offset_(offset), count_(count) {}

  HWY_INLINE Floats Load(const float* array) const {
    if (HWY_LIKELY(count_ >= kLanes<float>)) return WholeVector<float>{offset_}.Load(array);
    return PartialVector<float>{offset_, count_}.Load(array);
  }
  HWY_INLINE void Store(Floats values, float* array) const {
    if (HWY_LIKELY(count_ >= kLanes<float>)) return WholeVector<float>{offset_}.Store(values, array);
    PartialVector<float>{offset_, count_}.Store(values, array);
  }

 private:
  int64_t offset_;
  int64_t count_;
};

// One vector of units of one sequence.
struct Units {
  HWY_INLINE Floats FromInput(int64_t block) const { return at.Load(from_input + block * width); }
  HWY_INLINE Floats FromState(int64_t block) const { return at.Load(from_state + block * width); }
  HWY_INLINE Floats Sum(int64_t block) const { return hn::Add(FromInput(block), FromState(block)); }
  HWY_INLINE Floats Load(const float* matrix) const { return at.Load(matrix + row * width); }
  HWY_INLINE void Store(Floats values, float* matrix) const { at.Store(values, matrix + row * width); }

  Lanes at;
  int64_t row;
  int64_t width;
  const float* from_input;
  const float* from_state;
};

template <typename Body>
HWY_INLINE void ForAllUnits(int64_t width, int64_t state_blocks, const Step& step, const Body& body) {
  for (int64_t row = 0; row < step.rows; ++row) {
    const float* from_input = step.from_input[row];
    const float* from_state = step.from_state + row * state_blocks * width;
    for (int64_t unit = 0; unit < width; unit += kLanes<float>)
      body(Units{{unit, width - unit}, row, width, from_input, from_state});
  }
}

HWY_INLINE Floats Apply(const FloatCell& cell, Activation::Kind kind, Floats x) {
  if (kind == Activation::Kind::kSigmoid) return Sigmoid(AtMost(x, Splat(cell.sigmoid_limit)));
  if (kind == Activation::Kind::kTanh) return Tanh(x);
  return kind == Activation::Kind::kRelu ? Rectify<float>(x) : x;
}

HWY_INLINE Floats Blend(const FloatCell& cell, Floats update, Floats old, Floats candidate) {
  return cell.update_keeps_old_state ? hn::MulAdd(update, hn::Sub(old, candidate), candidate)
                                     : hn::MulAdd(update, hn::Sub(candidate, old), old);
}

void AdvancePlain(const FloatCell cell, const Step step) {
  ForAllUnits(cell.width, 1, step, [&](const Units& units) HWY_ATTR {
    units.Store(Apply(cell, cell.candidate, units.Sum(0)), step.hidden);
  });
}

HWY_INLINE Floats LstmGate(const FloatCell& cell, const Units& units, int64_t block, int64_t peephole,
                           Floats memory) {
  Floats sum = units.Sum(block);
  if (cell.peepholes != nullptr)
    sum = hn::MulAdd(units.at.Load(cell.peepholes + peephole * cell.width), memory, sum);
  return Apply(cell, cell.gate, sum);
}

// In two passes, so that within each no activation waits for another.
void AdvanceLstm(const FloatCell cell, const Step step) {
  ForAllUnits(cell.width, 4, step, [&](const Units& units) HWY_ATTR {
    const Floats old = units.Load(step.memory);
    const Floats added = hn::Mul(Apply(cell, cell.candidate, units.Sum(cell.blocks.candidate)),
                                 LstmGate(cell, units, cell.blocks.input, 0, old));
    units.Store(hn::MulAdd(LstmGate(cell, units, cell.blocks.forget, 1, old), old, added), step.memory);
  });
  ForAllUnits(cell.width, 4, step, [&](const Units& units) HWY_ATTR {
    const Floats memory = units.Load(step.memory);
    units.Store(hn::Mul(LstmGate(cell, units, 3, 2, memory), Apply(cell, cell.memory, memory)), step.hidden);
  });
}

void AdvanceGru(const FloatCell cell, const Step step) {
  const bool resets_before = cell.kind == CellKind::kGruResetBefore;
  if (!resets_before) {
    ForAllUnits(cell.width, 3, step, [&](const Units& units) HWY_ATTR {
      units.Store(hn::Mul(Apply(cell, cell.gate, units.Sum(0)), units.FromState(2)), step.from_reset_state);
    });
  }
  ForAllUnits(cell.width, resets_before ? 2 : 3, step, [&](const Units& units) HWY_ATTR {
    const Floats update = Apply(cell, cell.gate, units.Sum(resets_before ? 0 : 1));
    const Floats candidate =
        Apply(cell, cell.candidate, hn::Add(units.FromInput(2), units.Load(step.from_reset_state)));
    units.Store(Blend(cell, update, units.Load(step.hidden), candidate), step.hidden);
  });
}

void Reset(const FloatCell& cell, const Step& step) {
  ForAllUnits(cell.width, 2, step, [cell, step](const Units& units) HWY_ATTR {
    units.Store(hn::Mul(Apply(cell, cell.gate, units.Sum(1)), units.Load(step.hidden)), step.memory);
  });
}

void Advance(const FloatCell& cell, const Step& step) {
  if (cell.kind == CellKind::kPlain) return AdvancePlain(cell, step);
  if (cell.kind == CellKind::kLstm) return AdvanceLstm(cell, step);
  AdvanceGru(cell, step);
}

const TunedCells* CellTable() {
  static constexpr TunedCells kTable{Reset, Advance};
  return &kTable;
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

const TunedCells& TunedCells::Get() { return *SCULL_BEST_VERSION(CellTable)(); }

}  // namespace scull::cpu
#endif
