// Finds out, at waits that happen anyway, whether a call has tried to write outside a scatter
// (ir/passes/scatter_guard.h), and marks what it wrote and all that was computed from that.
//
// Marks travel when calls are recorded, which is too early to know. So while any guarded call is
// unchecked, each value that depends on one has a doubt: a node in a graph whose sources are those
// calls. Nearly always the reports are blank, and the graph is thrown away.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ir/passes/scatter_guard.h"
#include "runtime/memory/ring.h"
#include "runtime/memory/timeline.h"
#include "runtime/memory/value.h"

namespace freshet::runtime {

class ScatterWatch {
 public:
  // Watches this graph, whose values are given by number.
  ScatterWatch(backend::Device& device, Timeline& timeline, const graph::Graph& graph,
               const std::vector<Value*>& values)
      : device_(device), timeline_(timeline), graph_(graph), values_(values) {}

  bool is_idle() const { return calls_.empty(); }

  // Recording a guarded call. If every report is taken, the graph must run and be checked first.
  bool is_full() const { return calls_.size() == kReports; }
  // Throws Error.
  void prepare();
  // The call's last operand. Since calls do not share a report, the planner may take it as read.
  Value& reports() { return reports_; }
  // Takes the shape of each scatter in order, and then the call. Returns the number of its report.
  void add_shape(const plan::Shape& shape) { shapes_.push(shape); }
  uint32_t add_call(const ir::Kernel& kernel, uint32_t scatters);

  // Around the running of the graph: before it is planned, and when it has been cleared.
  void before_run();
  void after_run();

  // Reads the reports of the calls that are known to have run.
  void check() {
    if (!runs_.empty()) check_runs(false);
  }
  // Of all that have been launched, waiting for them.
  void check_all() { check_runs(true); }
  // On ranks, each guarded call is checked before the next, and no value is marked here. Waits, and
  // says why it failed, if it did. It may have had no instances on this rank.
  std::string settle_lone_call();

 private:
  using Doubt = uint64_t;  // those below `first_doubt_` have been cleared

  static constexpr uint32_t kReports = 16384;
  static constexpr size_t kMaxDoubts = 65536;

  struct Call {
    const ir::Kernel* kernel;
    uint32_t scatters;
  };
  // The guarded calls of one graph. Its launches may straddle epochs.
  struct Run {
    size_t calls;
    Epoch first;
    Epoch last;
    bool is_lost;  // its reports could not be copied
  };
  struct Failure {
    Doubt doubt;
    const ir::Kernel* kernel;
    std::string reason;
  };

  void trace_graph();
  Doubt add_doubt(Doubt a, Doubt b);
  Doubt join(Doubt a, Doubt b);
  void set_doubt(Value& value, Doubt doubt);

  bool copy_reports(uint32_t first, size_t count);
  void check_runs(bool waits);
  std::vector<Failure> read_reports(bool waits);
  void clear_doubts();
  std::string reason_for(const ir::Refusal& refusal, const ir::Kernel& kernel);
  void check_first_call(bool is_lost, std::vector<Failure>& failures);
  void forget_first_call();
  void mark(std::span<const Failure> failures);

  backend::Device& device_;
  Timeline& timeline_;
  const graph::Graph& graph_;
  const std::vector<Value*>& values_;

  Value reports_;
  std::unique_ptr<backend::Buffer> on_host_;
  std::unique_ptr<backend::Buffer> on_device_;  // only if kernels cannot reach the host's

  // The unchecked calls in order: those that were launched, and then those in the graph.
  Ring<Call> calls_;
  Ring<plan::Shape> shapes_;
  Ring<Doubt> own_doubts_;  // of those that have been traced
  Ring<Run> runs_;
  size_t launched_ = 0;
  uint32_t first_report_ = 0;
  std::string why_lost_;

  size_t traced_ = 0;  // of the graph's calls
  Epoch run_start_ = 0;
  std::vector<std::pair<Doubt, Doubt>> doubts_;  // what each stems from
  Doubt first_doubt_ = 1;
  std::vector<Value*> doubted_;  // some may since have died
};

}  // namespace freshet::runtime
