#include "freshet/nans.h"

#include "runtime/record/exceptions.h"
#include "runtime/streams/nan_finder.h"

void freshet::find_nans(Seek what) {
  const ir::NonFinite infinities = what == Seek::NansAndInfinities ? ir::kInfinity : 0;
  runtime::seek_non_finite(what == Seek::Nothing ? 0 : ir::kNan | infinities);
  runtime::throw_if_wanted(nullptr);
}
