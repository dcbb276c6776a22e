// Kernels round to nearest, keep denormals and never trap, whatever the host program has set.
// (Linking with -ffast-math is enough to make a program flush denormals.)
#pragma once

#include <cstdint>

namespace freshet::backend::host {

// Gives the current thread the standard floating-point settings while it lives.
class StandardFloats {
 public:
  StandardFloats() : saved_(settings()) {
    if (saved_ != kStandard) apply(kStandard);
  }
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;
  ~StandardFloats() {
    if (saved_ != kStandard) apply(saved_);
  }

 private:
#if defined(__x86_64__)
  static constexpr uint32_t kStandard = 0x1f80;
  static constexpr uint32_t kStatusFlags = 0x3f;
  static uint32_t settings() { return __builtin_ia32_stmxcsr() & ~kStatusFlags; }
  static void apply(uint32_t control) { __builtin_ia32_ldmxcsr(control); }
#elif defined(__aarch64__)
  static constexpr uint32_t kStandard = 0;
  static uint32_t settings() {
    uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void apply(uint64_t control) { asm volatile("msr fpcr, %0" : : "r"(control)); }
#else
  static constexpr uint32_t kStandard = 0;
  static uint32_t settings() { return kStandard; }
  static void apply(uint32_t /*control*/) {}
#endif

  uint32_t saved_;
};

}  // namespace freshet::backend::host
