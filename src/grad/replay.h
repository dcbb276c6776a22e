// Makes the values of a program again, from those that are kept.
#pragma once

#include "grad/program.h"

namespace freshet::grad {

// Calls `visit` with each value whose contents the step needs.
template <class Visit>
void for_each_needed(const Program& program, const Step& step, const Visit& visit) {
  for (uint32_t port = 0; port < step.operands.size(); port++) {
    const auto& [reads, writes, box] = step.operands[port];
    const bool is_ignored = step.kind == Step::Kind::Graft
                                ? port > 0
                                : step.code != nullptr && !step.code->usage(port).reads &&
                                      (writes == kNone || program.is_whole(writes, box));
    if (reads != kNone && !is_ignored) visit(reads);
  }
}

class Replayer {
 public:
  Replayer(const Program& program, Machine& machine, Kept& kept)
      : program_(program), machine_(machine), kept_(kept) {}

  // Adds these to what is kept, and nothing else.
  void make(std::span<const uint32_t> wanted);
  // What it needs must be kept. So are its results afterwards.
  void run(const Step& step);

  // The operand as a call takes it, from one of the tables. What it writes is a new entry of
  // `made`, which starts as the old one if the table has that.
  Part bind(const Operand& operand, const Kept& table, Kept& made) const;
  // The same for a Copy or a Reshape, which it also performs. What the table lacks is zeros.
  Held transfer(const Step& step, const Kept& table) const;

 private:
  const Program& program_;
  Machine& machine_;
  Kept& kept_;
};

}  // namespace freshet::grad
