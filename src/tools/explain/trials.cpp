#include "tools/explain/trials.h"

#include <algorithm>
#include <deque>
#include <map>

#include "ir/builder.h"
#include "plan/planner.h"

namespace freshet::tools {
namespace {

using graph::kNone;
using ir::Role;

// As many as the runtime plans together, which any depth of sweep divides.
constexpr uint32_t kTurnsOfALoop = 96;
constexpr uint32_t kStencilsOnEachSide = 2;

// `out = in`, or with a rank `out = max(in[x - 1], in[x + 1])`.
graph::Routine companion(const ir::Layout& layout, ir::FloatMode mode, uint32_t rank) {
  ir::Kernel kernel{.name = "companion", .float_mode = mode};
  const uint32_t in = kernel.add_param({"in", rank > 0 ? Role::Gather : Role::Input, layout, rank});
  const uint32_t out = kernel.add_param({"out", Role::Output, layout});
  ir::Builder b(kernel);
  const auto beside = [&](uint32_t field, int offset) {
    ir::Values indices;
    for (uint32_t axis = 0; axis < rank; axis++) indices.push_back(b.position(axis));
    indices[0] = b.add(indices[0], b.integer(ir::Type::I32, offset));
    return b.gather(in, field, std::move(indices));
  };
  ir::Values results;
  for (uint32_t field = 0; field < layout.fields.size(); field++) {
    results.push_back(rank > 0 ? b.apply(ir::Op::Max, {beside(field, -1), beside(field, 1)})
                               : b.read(in, field));
  }
  for (uint32_t field = 0; field < results.size(); field++) b.write(out, field, results[field]);
  return graph::Routine::compiled(kernel);
}

// A program of calls, as the recorder would note it.
class Scenario {
 public:
  using Values = std::map<uint32_t, uint32_t>;  // by the example's ports

  explicit Scenario(const Example& example) : example_(example) {}

  // An operand that is not given is the same in every call. Returns what it writes.
  Values call_example(const Values& given) {
    const graph::Routine& routine = example_.routine();
    own_nodes_.push_back(graph_.nodes.size());
    add_node(routine, example_.step().space);
    graph_.scalars.insert(graph_.scalars.end(), example_.scalars().begin(),
                          example_.scalars().end());
    Values made;
    for (uint32_t port = 0; port < routine.ports.size(); port++) {
      graph::Use use;
      if (routine.ports[port].usage.reads) {
        if (!given.contains(port) && !constant_.contains(port)) constant_[port] = new_value();
        use.reads = given.contains(port) ? consumed(given.at(port)) : constant_[port];
      }
      if (routine.ports[port].usage.writes) made[port] = use.writes = new_result();
      if (const plan::Shape& shape = shape_of(port); !shape.is_congruent(example_.step().space)) {
        use.view = graph_.views.size();
        graph_.views.push_back(graph::View::of_all(shape));
      }
      graph_.uses.push_back(use);
    }
    return made;
  }

  // On a value like this operand, or on a new one. Returns its result.
  uint32_t call_companion(uint32_t port, bool is_stencil, uint32_t input = kNone) {
    const plan::Shape& shape = shape_of(port);
    const auto param = std::ranges::find_if(example_.kernel().params, [&](const ir::Param& each) {
      return each.role != Role::Scalar && each.binding == port;
    });
    add_node(companions_.emplace_back(companion(param->layout, example_.kernel().float_mode,
                                                is_stencil ? shape.rank : 0)),
             shape);
    graph_.uses.push_back({.reads = input != kNone ? consumed(input) : new_value()});
    graph_.uses.push_back({.writes = new_result()});
    return graph_.uses.back().writes;
  }

  Outcome plan_for(const backend::Device& device) const {
    const auto estimate = [&](const plan::Group& group) { return device.estimate(group); };
    plan::Planner planner({.max_operands = device.traits().max_operands,
                           .max_scalar_bytes = device.traits().max_scalar_bytes,
                           .estimate = estimate,
                           .explains = true});
    plan::Plan plan;
    planner.make(graph_, plan);
    const auto is_own = [&](uint32_t node) { return std::ranges::binary_search(own_nodes_, node); };
    Outcome outcome;
    for (const plan::Task& task : plan.tasks) {
      if (task.member_count <= outcome.calls || std::ranges::none_of(plan.members_of(task), is_own))
        continue;
      outcome = {task.member_count, plan.graph.nodes[task.node].routine->is_sweep};
    }
    for (const auto [earlier, later, obstacle] : plan.separations) {
      if (outcome.obstacle == plan::Obstacle::None && (is_own(earlier) || is_own(later)))
        outcome.obstacle = obstacle;
    }
    return outcome;
  }

 private:
  const plan::Shape& shape_of(uint32_t port) const { return example_.step().operands[port].shape; }

  void add_node(const graph::Routine& routine, const plan::Shape& space) {
    graph_.nodes.push_back({&routine, space, static_cast<uint32_t>(graph_.uses.size()),
                            static_cast<uint32_t>(graph_.scalars.size())});
  }

  uint32_t new_value(graph::Fate fate = graph::Fate::Live) {
    graph_.fates.push_back(fate);
    return graph_.fates.size() - 1;
  }
  uint32_t new_result() { return new_value(graph::Fate::Demanded); }
  uint32_t consumed(uint32_t value) {
    graph_.fates[value] = graph::Fate::Dead;
    return value;
  }

  const Example& example_;
  graph::Graph graph_;
  std::deque<graph::Routine> companions_;
  std::vector<uint32_t> own_nodes_;
  Values constant_;
};

}  // namespace

Outcome Trials::after_maker_of(uint32_t port) const {
  Scenario scenario(example_);
  scenario.call_example({{port, scenario.call_companion(port, false)}});
  return scenario.plan_for(device_);
}

Outcome Trials::before_taker_of(uint32_t port) const {
  Scenario scenario(example_);
  scenario.call_companion(port, false, scenario.call_example({}).at(port));
  return scenario.plan_for(device_);
}

// Each output becomes the first operand of its type that is still free, a stencil's before others.
std::optional<Outcome> Trials::repeated() const {
  const std::vector<graph::Port>& ports = example_.routine().ports;
  const auto is_near = [&](uint32_t port) { return (example_.stencil().near >> port & 1) != 0; };
  std::map<uint32_t, uint32_t> source_of;  // by port
  for (uint32_t output = 0; output < ports.size(); output++) {
    if (ports[output].role != Role::Output || !ports[output].usage.writes) continue;
    std::vector<uint32_t> takers;
    for (uint32_t port = 0; port < ports.size(); port++) {
      if ((is_near(port) || ports[port].is_positional()) && ports[port].usage.reads &&
          ports[port].layout == ports[output].layout && !source_of.contains(port)) {
        takers.push_back(port);
      }
    }
    if (!takers.empty()) source_of[*std::ranges::max_element(takers, {}, is_near)] = output;
  }
  if (std::ranges::none_of(source_of, [&](const auto& each) { return is_near(each.first); }))
    return std::nullopt;
  Scenario scenario(example_);
  Scenario::Values given;
  for (uint32_t turn = 0; turn < kTurnsOfALoop; turn++) {
    const Scenario::Values made = scenario.call_example(given);
    for (const auto& [port, output] : source_of) given[port] = made.at(output);
  }
  return scenario.plan_for(device_);
}

Outcome Trials::among_stencils() const {
  const std::vector<graph::Port>& ports = example_.stencil().routine->ports;
  const auto input = std::ranges::find_if(
      ports, [](const graph::Port& port) { return port.is_positional() && port.usage.reads; });
  const auto output = std::ranges::find_if(
      ports, [](const graph::Port& port) { return port.is_positional() && port.usage.writes; });
  Scenario scenario(example_);
  const auto call_stencils = [&](uint32_t port, uint32_t value) {
    for (uint32_t i = 0; i < kStencilsOnEachSide; i++)
      value = scenario.call_companion(port, true, value);
    return value;
  };
  Scenario::Values given;
  if (input != ports.end())
    given[input - ports.begin()] = call_stencils(input - ports.begin(), kNone);
  const Scenario::Values made = scenario.call_example(given);
  if (output != ports.end()) call_stencils(output - ports.begin(), made.at(output - ports.begin()));
  return scenario.plan_for(device_);
}

}  // namespace freshet::tools
