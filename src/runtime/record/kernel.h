// The kernels that generated code declares, each lowered on its first call.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "brook/detail/runtime.h"
#include "ir/analysis/float_positions.h"
#include "ir/message_log.h"
#include "lang/dialect.h"
#include "plan/routine.h"

namespace freshet::runtime {

// Lives as long as the process, and is thread-safe.
class Kernel {
 public:
  static Kernel& of(brook::detail::Kernel& declared);
  static Kernel* if_loaded(brook::detail::Kernel& declared) {
    return static_cast<Kernel*>(std::atomic_ref(declared.state).load(std::memory_order_acquire));
  }
  // One that a pass has made from another.
  Kernel(ir::Kernel lowered, const Kernel& original);

  const std::string& name() const { return name_; }
  // Why it could not be lowered, or nothing. If it could not, the rest is meaningless.
  const std::string& failure() const { return failure_; }
  const ir::Kernel& lowered() const { return lowered_; }
  lang::Dialect dialect() const { return dialect_; }

  // Those that must be short enough for a float to count along.
  std::span<const ir::AxisOf> float_axes() const { return float_axes_; }

  // What recording needs of the parameters, if the kernel has not too many, one output, no scatter
  // and no operand that it ignores.
  struct Plain {
    static constexpr size_t kMaxOperands = 16;
    static constexpr size_t kMaxScalarBytes = 512;

    struct Operand {
      uint32_t argument;
      uint32_t element_bytes;
      uint32_t gather_rank;  // 0 if it is not a gather
      uint32_t max_bytes;    // of a stream whose axes need no checking
    };
    struct Scalar {
      uint32_t argument;
      uint32_t bytes;
      uint32_t offset;
    };
    std::vector<Operand> operands;
    std::vector<Scalar> scalars;
    size_t argument_count;
    uint32_t output;  // the operand
    uint32_t output_argument;
    uint64_t max_batched_bytes;  // of the output
    bool reads_output;
  };
  const std::optional<Plain>& plain() const { return plain_; }

  const plan::Routine& routine() const { return *routine_; }
  const plan::Routine& resized(const std::vector<ir::Resize>& resizes);
  const plan::Routine& interpreted();
  // Whether its writes out of range are to be refused, and one of the routines above with the guard
  // for that (ir/passes/scatter_guard.h).
  bool needs_guard() const { return guarded_slots_ > 0; }
  const plan::Routine& guarded(const plan::Routine& routine);
  // With these inputs resized, for running over a box of its space (ir/confine.h).
  Kernel& confined(const std::vector<ir::Resize>& resizes);
  // If it has printf or assert: the kernel that runs in its place, and what reads that one's log.
  Kernel* logging() const { return logging_.get(); }
  const ir::LogReader& log_reader() const { return *log_reader_; }

 private:
  explicit Kernel(brook::detail::Kernel& declared);

  void prepare();
  void find_plain();

  std::string name_;
  std::string failure_;
  ir::Kernel lowered_;
  lang::Dialect dialect_ = lang::Dialect::Freshet;
  uint32_t guarded_slots_ = 0;  // the scatters after these are the library's own
  std::optional<plan::Routine> routine_;
  std::vector<ir::AxisOf> float_axes_;
  std::optional<Plain> plain_;
  std::unique_ptr<Kernel> logging_;
  std::optional<ir::LogReader> log_reader_;

  std::mutex mutex_;
  std::map<std::vector<ir::Resize>, plan::Routine> resized_;
  std::optional<plan::Routine> interpreted_;
  std::map<const plan::Routine*, plan::Routine> guarded_;
  std::map<std::vector<ir::Resize>, std::unique_ptr<Kernel>> confined_;
};

}  // namespace freshet::runtime
