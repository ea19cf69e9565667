#include <algorithm>
#include <array>
#include <map>

#include "executor/compiled_plan.h"

namespace scull::internal {
namespace {

class MemoryPlanner {
 public:
  MemoryPlanner(CompiledPlan& plan, bool shares_memory)
      : plan_(plan), shares_memory_(shares_memory), values_(plan.values.size()) {
    for (ValueId id = 0; id < values_.size(); ++id) values_[id].owner = id;
    for (const Fetch& fetch : plan.fetches) values_[fetch.value].is_kept = true;
    for (const State& state : plan.states) {
      values_[state.after].is_kept = true;
      values_[state.after].state_before = state.before;
    }
    for (const Segment& segment : plan.segments) {
      const bool ends_round = plan.segments.data() + segment.next <= &segment;
      values_[segment.condition].is_kept = true;
      for (const Move& move : segment.moves) {
        values_[move.from].is_kept = true;
        ++values_[move.from].moves;
        if (ends_round) values_[move.from].carried_as = move.to;
      }
    }
  }

  void Run() {
    for (size_t index = 0; index < plan_.steps.size(); ++index) NoteUses(index);
    for (Lifetime& value : values_) value.last_read = value.last_step;
    ExtendThroughLoops();
    // A state that is written back as it was must stay so.
    for (const State& state : plan_.states) values_[state.after].last_step = plan_.steps.size();
    for (const Segment& segment : plan_.segments) {
      for (size_t index = segment.begin; index < segment.end; ++index) ChooseStorage(index, segment);
    }
    for (Segment& segment : plan_.segments) {
      for (Move& move : segment.moves) move.buffer = values_[move.from].buffer;
    }
    for (Fetch& fetch : plan_.fetches) {
      if (!values_[fetch.value].is_size) fetch.buffer = values_[fetch.value].buffer;
    }
  }

 private:
  struct Lifetime {
    ValueId owner;  // Of a view, the value whose memory it shows. Of any other, itself.
    size_t first_step = 0;
    size_t last_step = 0;  // Of an owner, the last that reads its elements.
    bool is_kept = false;  // It is read by something that is no step, so it needs a buffer of its own.
    bool is_size = false;  // It is not computed again in each run, so it needs one too.
    bool is_in_arena = false;
    size_t buffer = kNoBuffer;
    ValueId state_before = kNoValue;
    ValueId carried_as = kNoValue;  // What it becomes in a loop's next round.
    size_t last_read = 0;           // As last_step, but within one round.
    int moves = 0;                  // That read it.
  };

  Lifetime& OwnerOf(ValueId value) { return values_[values_[value].owner]; }

  void NoteUses(size_t index) {
    Step& step = plan_.steps[index];
    for (size_t slot = 0; slot < step.inputs.size(); ++slot) {
      if (!step.info->inputs[slot].NeedsElements(step.runs_kernel())) continue;
      for (const ValueId input : step.inputs[slot]) OwnerOf(input).last_step = index;
    }
    for (const ValueId output : step.outputs.all()) {
      values_[output].first_step = values_[output].last_step = index;
      values_[output].is_size = step.work == Step::Work::kSizes;
    }
    if (!shares_memory_ || step.work != Step::Work::kKernel || !step.info->Is(kView)) return;
    const ValueId result = step.outputs.First(0);
    if (result == kNoValue || values_[result].is_kept) return;
    step.work = Step::Work::kView;
    values_[result].owner = values_[step.inputs.First(0)].owner;
  }

  // What a loop reads from outside must last until its last round is over.
  void ExtendThroughLoops() {
    std::vector<std::pair<size_t, size_t>> loops;  // Their steps, each loop after those in it.
    for (size_t index = 0; index < plan_.segments.size(); ++index) {
      const Segment& last = plan_.segments[index];
      if (last.next <= index) loops.emplace_back(plan_.segments[last.next].begin, last.end);
    }
    std::vector<std::vector<size_t>> loops_around(loops.empty() ? 0 : plan_.steps.size());
    for (size_t loop = 0; loop < loops.size(); ++loop) {
      for (size_t step = loops[loop].first; step < loops[loop].second; ++step)
        loops_around[step].push_back(loop);
    }
    for (Lifetime& value : values_) {
      if (value.last_step >= loops_around.size()) continue;
      for (const size_t loop : loops_around[value.last_step]) {
        if (value.first_step < loops[loop].first) value.last_step = loops[loop].second;
      }
    }
  }

  void ChooseStorage(size_t index, const Segment& segment) {
    Step& step = plan_.steps[index];
    is_past_guard_ |= step.is_guard;
    if (step.work == Step::Work::kTypes || step.work == Step::Work::kJoin) return;
    for (size_t slot = 0; slot < step.outputs.size(); ++slot) {
      if (step.info->outputs[slot].Has(kSizedByKernel)) continue;
      for (const ValueId output : step.outputs[slot]) {
        if (output != kNoValue) step.storage.push_back(StorageFor(output, index, slot, segment));
      }
    }
  }

  Storage StorageFor(ValueId id, size_t index, size_t slot, const Segment& segment) {
    const Step& step = plan_.steps[index];
    Lifetime& value = values_[id];
    if (value.owner != id) return {id, Storage::Kind::kAlias, value.owner};
    if (const int updated = step.info->outputs[slot].updated_input; updated >= 0 && is_past_guard_) {
      const ValueId before = step.inputs.First(updated);
      if (before != kNoValue && before == value.state_before && !values_[before].is_kept &&
          values_[before].last_step == index)
        return {id, Storage::Kind::kAlias, before};
    }
    if (value.is_kept || value.is_size || value.last_step >= segment.end || !shares_memory_) {
      const size_t last_step = value.is_kept || value.is_size ? SIZE_MAX : value.last_step;
      // The value that this one replaces, if this step reads it last and only the way out of the loop moves
      // it.
      const auto is_last_rounds = [&](ValueId input) {
        return shares_memory_ && input == value.carried_as && values_[input].last_read == index &&
               values_[input].moves == 1;
      };
      value.buffer = TakeBuffer(plan_.values[id].device(), index, last_step);
      return {id, Storage::Kind::kBuffer, value.buffer, std::min(last_step, plan_.steps.size()),
              slot == 0 && step.kernels.size() == 1 ? FindOverwritable(index, is_last_rounds) : kNoValue};
    }
    value.is_in_arena = true;
    const auto dies = [&](ValueId input) {
      return values_[input].is_in_arena && values_[input].last_step == index;
    };
    return {id, Storage::Kind::kArena, 0, value.last_step,
            slot == 0 ? FindOverwritable(index, dies) : kNoValue};
  }

  // Values take turns in a buffer, unless they keep it for good.
  size_t TakeBuffer(Device device, size_t step, size_t last_step) {
    std::multimap<size_t, size_t>& by_last_step = turns_[static_cast<size_t>(device)];
    size_t buffer = plan_.buffers.size();
    if (const auto busy = by_last_step.lower_bound(step);
        last_step != SIZE_MAX && busy != by_last_step.begin()) {
      buffer = by_last_step.extract(std::prev(busy)).mapped();  // The likeliest to be in the cache.
    } else {
      plan_.buffers.push_back(device);
    }
    if (last_step != SIZE_MAX) by_last_step.emplace(last_step, buffer);
    return buffer;
  }

  // A value that the kernel also reads through another slot will not do, unless that allows it too.
  ValueId FindOverwritable(size_t index, const std::predicate<ValueId> auto& is_done_with) {
    const Step& step = plan_.steps[index];
    if (plan_.device != Device::kCpu || step.work != Step::Work::kKernel) return kNoValue;
    const std::vector<std::string>& allowed = step.kernels[0]->overwritable_inputs;
    for (const std::string& name : allowed) {
      const ValueId input = values_[step.Input(name)].owner;
      bool is_free = input != kNoValue && is_done_with(input);
      for (size_t slot = 0; slot < step.inputs.size() && is_free; ++slot) {
        if (std::ranges::count(allowed, step.info->inputs[slot].name) > 0 && step.inputs[slot].size() == 1)
          continue;
        is_free = std::ranges::none_of(step.inputs[slot],
                                       [&](ValueId other) { return values_[other].owner == input; });
      }
      if (is_free) return input;
    }
    return kNoValue;
  }

  CompiledPlan& plan_;
  const bool shares_memory_;
  std::vector<Lifetime> values_;
  std::array<std::multimap<size_t, size_t>, 2> turns_;  // For each device, its buffers by their last steps.
  bool is_past_guard_ = false;
};

}  // namespace

void PlanMemory(CompiledPlan& plan, bool shares_memory) { MemoryPlanner(plan, shares_memory).Run(); }

}  // namespace scull::internal
