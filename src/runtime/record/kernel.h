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
#include "graph/routine.h"
#include "ir/analysis/float_positions.h"
#include "ir/message_log.h"
#include "ir/passes/formulas.h"
#include "lang/dialect.h"

namespace freshet::grad {
class Code;
}

namespace freshet::runtime {

inline bool is_written(ir::Role role) {
  return role == ir::Role::Output || role == ir::Role::Scatter || role == ir::Role::Target;
}

// Lives as long as its module (declarations.h), and is thread-safe.
class Kernel {
 public:
  static Kernel& of(brook::detail::Kernel& declared) {
    void* loaded = std::atomic_ref(declared.state).load(std::memory_order_acquire);
    return loaded != nullptr ? *static_cast<Kernel*>(loaded) : load(declared);
  }
  // One that a pass has made from another.
  Kernel(ir::Kernel lowered, const Kernel& original);
  // One of the library's own, whose writes are not guarded. A collective's has no code.
  explicit Kernel(ir::Kernel signature);

  const std::string& name() const { return name_; }
  // Why it could not be lowered, or nothing. If it could not, the rest is meaningless.
  const std::string& failure() const { return failure_; }
  const ir::Kernel& lowered() const { return lowered_; }
  lang::Dialect dialect() const { return dialect_; }

  // Those that must be short enough for a float to count along.
  std::span<const ir::AxisOf> float_axes() const { return float_axes_; }

  // What recording needs of the parameters, packed close.
  struct Operand {
    uint32_t argument;
    uint32_t port;
    uint32_t element_bytes;
    ir::Role role;
    uint8_t rank;  // of a gather or scatter
  };
  struct Scalar {
    uint32_t argument;
    uint32_t bytes;
    uint32_t offset;
  };
  std::span<const Operand> operands() const { return operands_; }
  std::span<const Operand> outputs() const { return outputs_; }
  std::span<const Scalar> scalars() const { return scalars_; }
  uint32_t argument_count() const { return argument_count_; }  // none if it failed
  // The same, if it writes one `<>` output and nothing else, and prints nothing. Or else none.
  uint32_t plain_arguments() const { return plain_arguments_; }

  const graph::Routine& routine() const { return *routine_; }
  const graph::Routine& resized(const std::vector<ir::Resize>& resizes);
  const graph::Routine& interpreted();
  // Whether its writes out of range are to be refused, and one of the routines above with the guard
  // for that (ir/passes/scatter_guard.h).
  bool needs_guard() const { return has_checks_ || guarded_slots_ > 0; }
  const graph::Routine& guarded(const graph::Routine& routine);
  // The form for this space, in which more of its updates may be atomic (ir/lower/collisions.h).
  Kernel& over(const ir::Shape& space);
  // With these inputs resized, for running over a box of its space (ir/confine.h).
  Kernel& confined(const std::vector<ir::Resize>& resizes);
  // With some scalars computed from Scalars.
  Kernel& computing(std::span<const ir::Term> terms);
  // With these inputs resized, as a tape keeps it.
  grad::Code& differentiable(const std::vector<ir::Resize>& resizes);
  // If it takes places from counters (grad/counters.h): what runs under a tape, and what that
  // keeps.
  struct Counting {
    std::unique_ptr<Kernel> noting;
    std::unique_ptr<Kernel> repeating;
  };
  const Counting& counting();
  // If it has printf or assert: the kernel that runs in its place, and what reads that one's log.
  Kernel* logging() const { return logging_.get(); }
  const ir::LogReader& log_reader() const { return *log_reader_; }

  // Those of it and of its forms, so far.
  void list_routines(std::vector<const graph::Routine*>& all) const;
  // Frees what loading has kept of a module.
  static void unload(brook::detail::Module& module);

 private:
  explicit Kernel(brook::detail::Kernel& declared);

  static Kernel& load(brook::detail::Kernel& declared);
  void prepare();
  void prepare_logging();

  struct ByTerms {
    using is_transparent = void;
    bool operator()(std::span<const ir::Term> a, std::span<const ir::Term> b) const;
  };

  std::string name_;
  std::string failure_;
  ir::Kernel lowered_;
  lang::Dialect dialect_ = lang::Dialect::Freshet;
  uint32_t guarded_slots_ = 0;  // the scatters after these are the library's own
  std::optional<graph::Routine> routine_;
  std::vector<ir::AxisOf> float_axes_;
  std::vector<Operand> operands_;
  std::vector<Operand> outputs_;
  std::vector<Scalar> scalars_;
  uint32_t plain_arguments_ = UINT32_MAX;
  bool has_checks_ = false;
  uint32_t argument_count_ = UINT32_MAX;
  std::unique_ptr<Kernel> logging_;
  std::optional<ir::LogReader> log_reader_;

  std::mutex mutex_;
  std::map<std::vector<ir::Resize>, graph::Routine> resized_;
  std::optional<graph::Routine> interpreted_;
  std::map<const graph::Routine*, graph::Routine> guarded_;
  std::map<uint32_t, std::unique_ptr<Kernel>> by_rank_;  // null where it is this one
  std::map<std::vector<ir::Resize>, std::unique_ptr<Kernel>> confined_;
  std::map<std::vector<ir::Term>, std::unique_ptr<Kernel>, ByTerms> computing_;
  std::map<std::vector<ir::Resize>, std::shared_ptr<grad::Code>> differentiable_;
  std::optional<Counting> counting_;
};

}  // namespace freshet::runtime
