#include "collectives/node.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "runtime/process/fork.h"
#include "runtime/profile/visit.h"
#include "runtime/record/recorder.h"
#include "runtime/record/tape_machine.h"
#include "runtime/record/taping.h"
#include "runtime/record/timing.h"

namespace freshet::collectives {
namespace {

// In the order of Collective::Kind.
constexpr std::array kKindNames = {"scan", "sort", "histogram", "compact"};

uint32_t bytes_of(const Argument& argument) {
  return argument.view != nullptr ? argument.view->stream->element_bytes : argument.bytes;
}

ir::Kernel signature_of(Collective::Kind kind, std::span<const Passed> arguments) {
  ir::Kernel signature{.name = kKindNames[static_cast<size_t>(kind)]};
  for (const auto& [role, argument] : arguments) {
    const bool has_subscripts = role == ir::Role::Gather || role == ir::Role::Scatter;
    signature.add_param({"", role, {bytes_of(argument)}, has_subscripts ? ir::kMaxRank : 0});
  }
  return signature;
}

std::vector<ir::Shape> shapes_of(std::span<const Passed> arguments) {
  std::vector<ir::Shape> shapes;
  for (const Passed& given : arguments) {
    if (given.argument.view != nullptr) shapes.push_back(given.argument.view->shape);
  }
  return shapes;
}

}  // namespace

const Node& Node::of(const runtime::Engine& engine, bool uses_tiles, const Collective& meaning,
                     std::string key, std::span<const Passed> arguments,
                     const Job::Expand& expand) {
  static runtime::ForkSafeMutex mutex;
  static auto& known = *new std::map<std::string, Node>;  // plans point at their routines
  fmt::format_to(std::back_inserter(key), " {} {} {}", fmt::ptr(&engine), uses_tiles,
                 static_cast<int>(meaning.kind));
  for (const Passed& given : arguments) {
    fmt::format_to(std::back_inserter(key), " {}", bytes_of(given.argument));
  }
  {
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  const ir::Kernel signature = signature_of(meaning.kind, arguments);
  Collective collective = meaning;
  collective.expand = [&engine, uses_tiles, signature, expand](std::span<const ir::Shape> shapes) {
    Expander expander(engine.traits, uses_tiles, signature, shapes);
    expand(expander);
    return expander.finish();
  };
  // An operator that cannot be compiled is then an error of the call, and not of a later wait.
  collective.expand(shapes_of(arguments));
  const std::lock_guard lock(mutex);
  return known.try_emplace(std::move(key), signature, std::move(collective)).first->second;
}

Node::Node(const ir::Kernel& signature, Collective collective)
    : kernel_(signature),
      routine_(graph::Routine::of_collective(
          signature, std::make_shared<const Collective>(std::move(collective)))),
      code_(std::make_shared<grad::Code>(signature, routine_)) {
  code_->loaded =
      std::make_shared<runtime::LoadedCollective>(runtime::LoadedCollective{kernel_, routine_});
}

void Node::record(runtime::Engine& engine, std::span<const Passed> arguments) const {
  std::vector<Argument> plain;
  plain.reserve(arguments.size());
  for (const Passed& given : arguments) plain.push_back(given.argument);
  const runtime::profile::Visit visit(engine.ledger.profiler, runtime::profile::Request::Call,
                                      routine_.name.c_str());
  if (runtime::is_taping()) runtime::taping::note_collective(*code_, *routine_.collective, plain);
  const auto add = [&] {
    runtime::Lock lock(engine.mutex);
    engine.ledger.stats.calls++;
    runtime::record_call(engine, lock, kernel_, routine_, plain, plain.front().view->shape);
  };
  runtime::is_timing() ? runtime::timed_record(kernel_, routine_, plain, add) : add();
}

}  // namespace freshet::collectives
