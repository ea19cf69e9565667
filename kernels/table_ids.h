#pragma once

#include "scull/op_context.h"

namespace scull {

inline constexpr int64_t kPaddingRow = -1;
inline constexpr char kIdOutsideTable[] = "element {} of Ids is {}, but the table has only the rows 0 to {}";

// What the ids of a lookup may be.
struct TableIds {
  TableIds(const OpContext& ctx, Name table)
      : rows(ctx.Input(table).shape()[0]), padding_id(ctx.Int("padding_idx")) {}

  constexpr bool IsPadding(int64_t id) const { return id == padding_id && padding_id != -1; }
  constexpr bool Holds(int64_t id) const { return id >= 0 && id < rows; }

  int64_t rows;
  int64_t padding_id;
};

}  // namespace scull
