#include "lang/call_graph.h"

#include <fmt/core.h>

#include <unordered_map>

#include "lang/checker.h"

namespace freshet::lang {
namespace {

constexpr uint64_t kMaxWeight = 500'000;

// A kernel with all its callees inlined.
struct Inlined {
  uint64_t weight = 0;
  uint32_t depth = 0;
  std::optional<Location> position_query;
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
    inlined.weight = function.weight;
    inlined.position_query = function.position_query;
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
      if (!inlined.position_query && callee.position_query) inlined.position_query = call->location;
      if (inlined.weight > kMaxWeight || inlined.depth > kMaxTreeDepth)
        abandon(function, call->location);
    }
    if (inlined.weight > kMaxWeight) abandon(function, function.location);
    if (function.is_reduction && inlined.position_query) {
      reporter_.report(
          "position-in-reduction", *inlined.position_query,
          fmt::format("reduction '{}' folds partial results, which have no position",
                      function.name),
          "store each position beside its value in an earlier kernel, and reduce both");
    }
    path_.pop_back();
    inlined.is_complete = true;
    return inlined;
  }

 private:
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

void check_call_graph(const Module& module, Reporter& reporter) {
  CallGraph graph(reporter);
  for (const Function& function : module.functions) graph.visit(function);
}

}  // namespace freshet::lang
