#include <algorithm>

#include "executor/compiled_plan.h"

namespace scull::internal {
namespace {

template <typename Visitor>
void ForEachInput(const Step& step, const Visitor& visit) {
  for (size_t slot = 0; slot < step.inputs.size(); ++slot) {
    for (const ValueId input : step.inputs[slot]) visit(step.info->inputs[slot], input);
  }
}

// Programs compute the shape for a reshape from other shapes all the time. Such steps are a part of
// inference, so they end no segment. Returns which values are constant for as long as the types are.
std::vector<bool> FindSizeSteps(CompiledPlan& plan) {
  std::vector<bool> follows_types(plan.values.size());
  for (size_t id = 0; id < plan.values.size(); ++id) follows_types[id] = plan.values[id].bytes() != nullptr;
  std::vector<bool> could(plan.steps.size());
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const Step& step = plan.steps[index];
    bool follows = step.work == Step::Work::kKernel && !step.is_guard && !step.info->Is(kRandom) &&
                   !step.info->kernel_sizes_outputs() && step.kernels[0]->device == Device::kCpu;
    ForEachInput(step, [&](const SlotInfo& slot, ValueId input) {
      follows &= !slot.NeedsElements(true) || follows_types[input];
    });
    could[index] = follows;
    for (const ValueId output : step.outputs.all()) follows_types[output] = follows && output != kNoValue;
  }

  std::vector<bool> is_size(plan.values.size());
  for (size_t index = plan.steps.size(); index-- > 0;) {
    Step& step = plan.steps[index];
    if (could[index] &&
        std::ranges::any_of(step.outputs.all(), [&](ValueId output) { return is_size[output]; }))
      step.work = Step::Work::kSizes;
    ForEachInput(step, [&](const SlotInfo& slot, ValueId input) {
      if (slot.NeedsElements(step.work == Step::Work::kSizes) && follows_types[input]) is_size[input] = true;
    });
  }
  return is_size;
}

}  // namespace

void CutIntoSegments(CompiledPlan& plan, bool step_by_step) {
  const std::vector<bool> is_size =
      step_by_step ? std::vector<bool>(plan.values.size()) : FindSizeSteps(plan);
  struct Definition {
    size_t segment = SIZE_MAX;
    bool is_sized_by_kernel = false;
  };
  std::vector<Definition> definitions(plan.values.size());
  std::vector<Segment> cut;
  std::vector<size_t> first_part;  // Of each segment that there was.
  std::vector<size_t> last_part;
  for (Segment& whole : plan.segments) {
    first_part.push_back(cut.size());
    Segment part{whole.begin, whole.begin, 0};
    for (size_t index = whole.begin; index < whole.end; ++index) {
      Step& step = plan.steps[index];
      bool must_wait = step_by_step && index > whole.begin;
      ForEachInput(step, [&](const SlotInfo& slot, ValueId input) {
        const bool reads_data = slot.Has(kReadByShapeRule) && !is_size[input];
        step.reads_data |= reads_data;
        must_wait |=
            definitions[input].segment == cut.size() && (reads_data || definitions[input].is_sized_by_kernel);
      });
      if (must_wait) {
        cut.push_back(
            {.begin = part.begin, .end = index, .next = cut.size() + 1, .reads_data = part.reads_data});
        part = {index, index, 0};
      }
      part.reads_data |= step.reads_data;
      for (size_t slot = 0; slot < step.outputs.size() && step.work != Step::Work::kJoin; ++slot) {
        for (const ValueId output : step.outputs[slot]) {
          if (output != kNoValue)
            definitions[output] = {cut.size(), step.info->outputs[slot].Has(kSizedByKernel)};
        }
      }
    }
    whole.begin = part.begin;
    whole.reads_data = part.reads_data;
    last_part.push_back(cut.size());
    cut.push_back(std::move(whole));
  }
  first_part.push_back(cut.size());
  for (const size_t index : last_part) cut[index].next = first_part[cut[index].next];
  plan.segments = std::move(cut);
}

}  // namespace scull::internal
