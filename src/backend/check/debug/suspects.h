// Follows values that should not be used, such as what a variable holds before it is assigned.
//
// Making or copying one is harmless, as in `q = a / b; if (b == 0) q = 0;`. It is reported when it
// decides a branch or a subscript, or leaves the kernel.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/check/debug/findings.h"

namespace freshet::backend::check::debug {

using Blanks = std::vector<std::span<const std::byte>>;  // streams that were never written

class Suspects {
 public:
  Suspects(const Interpreter& interpreter, const Blanks& blanks, Findings& findings);

  void start_group();
  void before(const Code& code, const Instance& instance);
  void use(Register value, ir::Location location, const Instance& instance);

 private:
  struct Suspicion {
    Finding kind;
    ir::Location declaration;
    ir::Location first_use;  // nowhere, until it is used
    uint32_t slot = 0;
  };
  using Shadow = std::optional<Suspicion>;
  using ArrayShadows = std::vector<std::vector<Shadow>>;

  struct Member {
    std::vector<Shadow> registers;
    ArrayShadows arrays;
  };

  Shadow computed(const Code& code, const Instance& instance) const;
  Shadow accessed(const Code& code, const Instance& instance);
  Shadow loaded(uint32_t slot) const;
  Shadow& element(const Code& code, const Instance& instance);
  void report(const Suspicion& suspicion, ir::Location location, const Instance& instance);

  const Interpreter& interpreter_;
  const ir::Kernel& kernel_;
  const Blanks& blanks_;
  Findings& findings_;
  std::vector<Member> members_;
  ArrayShadows arrays_;  // all but the private ones
};

}  // namespace freshet::backend::check::debug
