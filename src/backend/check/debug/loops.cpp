#include "backend/check/debug/loops.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace freshet::backend::check::debug {
namespace {

// Saving costs more than a few rounds do.
constexpr uint64_t kFirstSave = 256;

}  // namespace

void Loops::start_group() {
  rounds_ = 0;
  saved_at_ = outermost_ = nullptr;
}

bool Loops::repeat(const Code& code, const Instance& instance) {
  // A loop's Repeat comes after those of the loops inside it.
  if (outermost_ == nullptr || outermost_ < &code) outermost_ = &code;
  const bool is_stuck = saved_at_ == &code && saved_ == instance.registers;
  if (is_stuck || ++rounds_ >= max_rounds_) {
    findings_.add(Finding::EndlessLoop, outermost_->location, 0, instance, [&]() -> std::string {
      if (is_stuck) return "this loop never ends: it has come back to a state that it was in";
      return fmt::format(
          "this loop has not ended after {} rounds; if it would, raise FRESHET_DEBUG_ROUNDS",
          max_rounds_);
    });
    return false;
  }
  if (rounds_ >= kFirstSave && std::has_single_bit(rounds_)) {
    saved_ = instance.registers;
    saved_at_ = outermost_ = &code;
  }
  return true;
}

}  // namespace freshet::backend::check::debug
