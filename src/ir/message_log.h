// printf and assert, without any help from a back end: a kernel appends its messages to a log,
// which is an ordinary scatter array, and the host formats them afterwards.
//
//   printf("%u", n)    ->    at = header + atomicAdd(used, 3)
//                            if (it fits) log[at...] = {message, instance, n}
//                            else atomicAdd(dropped, 1)
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/kernel.h"

namespace freshet::ir {

// The same kernel with no Print, and with one more parameter at the end: the log, a line of U32
// words that must start as zeros. Failed assertions are counted in its header, so they are never
// lost; printf takes the rest, for as long as there is room.
Kernel with_message_log(const Kernel& kernel);

// Reads the log of a kernel, which it takes as it was before `with_message_log`.
class LogReader {
 public:
  explicit LogReader(const Kernel& kernel);

  uint32_t header_words() const;
  // How much of a log of `length` words is in use, given its header.
  uint32_t words_used(std::span<const uint32_t> header, uint32_t length) const;

  // These take all that is in use.
  // What was printed, in row-major order of the instances.
  std::string text(std::span<const uint32_t> log) const;
  // The printfs for which there was no room.
  static uint32_t dropped(std::span<const uint32_t> log);
  struct Failure {
    std::string assertion;  // "k.br:18: assert(a > 0)"
    std::string instances;  // "instance (2, 1), and 2 times in all"
  };
  // In the order of their first instances.
  std::vector<Failure> failures(std::span<const uint32_t> log) const;

 private:
  struct Form {
    Message message;
    std::string place;  // "file:line"
    std::vector<Type> operands;
    uint32_t words = 0;  // of its record
  };

  std::vector<Form> forms_;  // by message
};

}  // namespace freshet::ir
