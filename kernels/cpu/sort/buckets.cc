#include "kernels/cpu/sort/buckets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "kernels/cpu/sort/key_scans.h"

namespace scull::cpu::sort {
namespace {

// The histogram has a counter for every 16 to 32 values, up to what stays in the cache.
int DigitBits(int64_t count) { return std::min(static_cast<int>(std::bit_width<uint64_t>(count / 32)), 14); }

// Small buckets are quicker to sort, but dealing slows beyond a few hundred of them. Networks pad to a power
// of two, so a capacity of that form wastes the least.
int64_t BucketCapacity(int64_t count) {
  return std::max<int64_t>(std::bit_ceil<uint64_t>(count / 256), 1024);
}

template <typename T>
KeyRange<T> FindRange(CpuContext& cpu, const T* values, int64_t count, bool descending) {
  const int parts = cpu.CountParts(count, kGrain);
  auto* ranges = cpu.Scratch<KeyRange<T>>(parts);
  const KeyScans<T>& scans = KeyScans<T>::ForThisCpu();
  cpu.ParallelFor(count, kGrain, [&](const Part& part) {
    ranges[part.index] = scans.find_range(values + part.begin, part.end - part.begin, descending);
  });
  for (int part = 1; part < parts; ++part) ranges[0].Include(ranges[part]);
  return ranges[0];
}

// Calls visit(position of the first, array of digits) on each few digits of [begin, end). Where a CPU may not
// speculate past a store, as in many virtual machines, loading for several values before storing any saves
// each from waiting for the last.
template <typename Visit>
void ForEachFewDigits(const uint32_t* digits, int64_t begin, int64_t end, Visit visit) {
  int64_t i = begin;
  for (; i + 4 <= end; i += 4) {
    visit(i, std::array<int64_t, 4>{digits[i], digits[i + 1], digits[i + 2], digits[i + 3]});
  }
  for (; i < end; ++i) visit(i, std::array<int64_t, 1>{digits[i]});
}

// The hardware cannot follow as many streams as there are buckets. The line may lie beyond the array.
void PrefetchNextLine(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + 64), /*rw=*/1);
}

struct BucketPlan {
  std::span<const int64_t> bounds;
  const uint16_t* bucket_of_digit;
  int64_t* cursors;  // [parts, radix]: where each part puts its next value for each bucket.
};

// Groups neighbouring digits into buckets of even size, given how often each part holds each digit.
BucketPlan PlanBuckets(CpuContext& cpu, const int64_t* histograms, int parts, int64_t radix, int64_t count) {
  const int64_t capacity = BucketCapacity(count);
  auto* bounds = cpu.Scratch<int64_t>(radix + 1);
  auto* bucket_of_digit = cpu.Scratch<uint16_t>(radix);
  auto* cursors = cpu.Scratch<int64_t>(parts * radix);
  size_t buckets = 0;
  int64_t placed = 0;
  for (int64_t digit = 0; digit < radix; ++buckets) {
    const int64_t first_digit = digit;
    for (int64_t size = 0; digit < radix; ++digit) {
      int64_t added = 0;
      for (int part = 0; part < parts; ++part) added += histograms[part * radix + digit];
      // A digit that overflows a bucket gets one to itself.
      if (size > 0 && added > 0 && size + added > capacity) break;
      size += added;
      bucket_of_digit[digit] = static_cast<uint16_t>(buckets);
    }
    bounds[buckets] = placed;
    for (int part = 0; part < parts; ++part) {
      cursors[part * radix + buckets] = placed;
      const int64_t* histogram = histograms + part * radix;
      placed = std::accumulate(histogram + first_digit, histogram + digit, placed);
    }
  }
  bounds[buckets] = count;
  return {{bounds, buckets + 1}, bucket_of_digit, cursors};
}

}  // namespace

template <typename T>
std::span<const int64_t> DealIntoBuckets(CpuContext& cpu, Source<T> from, int64_t count, bool descending,
                                         Target<T> to) {
  const int digit_bits = DigitBits(count);
  const int64_t radix = int64_t{1} << digit_bits;
  const DigitScale<T> scale(FindRange(cpu, from.values, count, descending), digit_bits);

  const int parts = cpu.CountParts(count, kGrain);
  auto* digits = cpu.Scratch<uint32_t>(count);
  auto* histograms = cpu.Scratch<int64_t>(parts * radix);
  cpu.ParallelFor(count, kGrain, [&](const Part& part) {
    int64_t* histogram = histograms + part.index * radix;
    std::fill_n(histogram, radix, 0);
    KeyScans<T>::ForThisCpu().to_digits(from.values + part.begin, part.end - part.begin, descending, scale,
                                        digits + part.begin);
    ForEachFewDigits(digits, part.begin, part.end, [=](int64_t, auto few) {
      for (const int64_t digit : few) ++histogram[digit];
    });
  });

  const BucketPlan plan = PlanBuckets(cpu, histograms, parts, radix, count);
  cpu.ParallelFor(count, kGrain, [&](const Part& part) {
    int64_t* cursors = plan.cursors + part.index * radix;
    ForEachFewDigits(digits, part.begin, part.end, [=](int64_t first, auto few) {
      auto buckets = few;
      auto places = few;
      for (size_t i = 0; i < few.size(); ++i) buckets[i] = plan.bucket_of_digit[few[i]];
      for (size_t i = 0; i < few.size(); ++i) places[i] = cursors[buckets[i]]++;
      for (size_t i = 0; i < few.size(); ++i) {
        to.values[places[i]] = from.values[first + i];
        to.indices[places[i]] = from.Index(first + i);
        PrefetchNextLine(to.values + places[i]);
        PrefetchNextLine(to.indices + places[i]);
      }
    });
  });
  return plan.bounds;
}

template std::span<const int64_t> DealIntoBuckets(CpuContext&, Source<float>, int64_t, bool, Target<float>);
template std::span<const int64_t> DealIntoBuckets(CpuContext&, Source<double>, int64_t, bool, Target<double>);
template std::span<const int64_t> DealIntoBuckets(CpuContext&, Source<int32_t>, int64_t, bool,
                                                  Target<int32_t>);
template std::span<const int64_t> DealIntoBuckets(CpuContext&, Source<int64_t>, int64_t, bool,
                                                  Target<int64_t>);

}  // namespace scull::cpu::sort
