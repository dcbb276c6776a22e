#include "lang/call_graph.h"

#include <fmt/core.h>

#include <unordered_map>

#include "lang/checker.h"

namespace freshet::lang {
namespace {

// A kernel with all its callees inlined.
struct Inlined {
  uint64_t weight = 0;
  uint32_t depth = 0;
  std::optional<Location> position_query;
  std::optional<Location> group_use;
  std::optional<Location> print;
  uint32_t group_size = 0;  // the first that is stated
  bool is_complete = false;
};

class CallGraph {
 public:
  explicit CallGraph(Reporter& reporter) : reporter_(reporter) {}

  const Inlined& visit(const Function& function) {
    const auto [entry, is_new] = inlined_.try_emplace(&function);
    Inlined& inlined = entry->second;
    if (!is_new) return inlined;
    path_.push_back(&function);
    inlined = {.weight = function.weight,
               .position_query = function.position_query,
               .group_use = function.group_use,
               .print = function.print,
               .group_size = function.group_size};
    if (path_.size() > kMaxTreeDepth) abandon(function, function.location);
    const uint32_t own_depth = function.body != nullptr ? function.body->depth : 0;
    inlined.depth = own_depth;

    for (const Expr* call : function.calls) {
      const Inlined& callee = visit(*call->callee);
      if (!callee.is_complete) {
        report_recursion(*call);
        continue;
      }
      inlined.weight += callee.weight;
      inlined.depth = std::max(inlined.depth, own_depth + callee.depth);
      inherit(inlined, callee, *call);
      if (inlined.weight > kMaxWeight || inlined.depth > kMaxTreeDepth)
        abandon(function, call->location);
    }
    if (function.is_reduction) check_reduction(function, inlined);
    path_.pop_back();
    inlined.is_complete = true;
    return inlined;
  }

 private:
  void inherit(Inlined& caller, const Inlined& callee, const Expr& call) {
    for (const auto use : {&Inlined::position_query, &Inlined::group_use, &Inlined::print}) {
      if (!(caller.*use) && callee.*use) caller.*use = call.location;
    }
    if (!callee.group_use || callee.group_size == 0) return;
    if (caller.group_size == 0) caller.group_size = callee.group_size;
    if (caller.group_size == callee.group_size) return;
    reporter_.report("bad-group", call.location,
                     fmt::format("'{}' is written for groups of {}, not {}", call.callee->name,
                                 callee.group_size, caller.group_size));
  }

  void check_reduction(const Function& function, const Inlined& inlined) {
    if (inlined.position_query) {
      reporter_.report(
          "position-in-reduction", *inlined.position_query,
          fmt::format("reduction '{}' folds partial results, which have no position",
                      function.name),
          "store each position beside its value in an earlier kernel, and reduce both");
    }
    if (inlined.group_use || function.group_size != 0) {
      reporter_.report("bad-group", inlined.group_use.value_or(function.location),
                       fmt::format("reduction '{}' cannot run in groups", function.name),
                       "write an ordinary kernel that gives one result for each group");
    }
    if (inlined.print) {
      reporter_.report("bad-reduction", *inlined.print,
                       fmt::format("reduction '{}' cannot use printf or assert", function.name),
                       "check the values in the kernel that makes them");
    }
  }

  [[noreturn]] void abandon(const Function& function, Location location) {
    reporter_.abandon(
        "inline-limit", location,
        fmt::format("'{}' is too large once its sub-kernels are inlined", function.name),
        "call sub-kernels from loops in place of repeating the calls");
  }

  void report_recursion(const Expr& call) {
    std::string cycle;
    for (auto caller = std::ranges::find(path_, call.callee); caller != path_.end(); ++caller) {
      cycle += fmt::format("{} -> ", (*caller)->name);
    }
    reporter_.report("recursion", call.location,
                     fmt::format("kernels cannot be recursive: {}{}", cycle, call.callee->name),
                     "use a loop, with a local array as the stack if one is needed");
  }

  Reporter& reporter_;
  std::unordered_map<const Function*, Inlined> inlined_;
  std::vector<const Function*> path_;
};

}  // namespace

void check_call_graph(Module& module, Reporter& reporter) {
  CallGraph graph(reporter);
  for (Function& function : module.functions) {
    if (function.as_declared != nullptr) graph.visit(*function.as_declared);
    const std::optional<Location> group_use = graph.visit(function).group_use;
    if (!group_use || function.group_size != 0 || function.is_reduction) continue;
    if (!function.entry.empty() && !function.is_called && function.result->is_void()) {
      reporter.report("missing-group", *group_use,
                      fmt::format("this needs a group, but '{}' has no group size", function.name),
                      "put Attribute[GroupSize(n, 1, 1)] before 'kernel'");
    }
    function.entry = {};
  }
}

}  // namespace freshet::lang
