// Unroll-and-jam: takes several instances through a kernel in step, with one copy of each loop and
// branch for all that are certain to go the same way, and one of each value that they agree on.
// Each instance's own operations keep their order. For rows y and y + 1:
//
//   for (k...)                             for (k...)
//     s += a[y][k] * b[k][x]      =>         t = b[k][x]
//                                            s0 += a[y][k] * t
//                                            s1 += a[y + 1][k] * t
#pragma once

#include <array>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "ir/analysis/shared_gathers.h"
#include "ir/builder.h"

namespace freshet::ir {

// The kernel for an instance and those after it along y, `rows` in all. The parameters are repeated
// for each row, with the same bindings: a Read or Write of the n-th copy is of the n-th row.
// It must be that `can_jam(kernel)`.
Kernel jam_rows(const Kernel& kernel, uint32_t rows);

// The pass itself, for a scheduler that builds its instances in its own way. An Instance has
//   offset()        how far it is from the first, along x and along y
//   run(instr)      appends its copy of anything but control flow
//   mapped(value)   its copy of a value
//   set(value, copy)
template <class Instance>
class Jam {
 public:
  using Instances = std::vector<Instance*>;

  Jam(const Uniformity& uniformity, Builder& builder)
      : uniformity_(uniformity), builder_(builder) {}
  virtual ~Jam() = default;

  // The instances agree along the axes of `parted`, on which it depends that they got here.
  void run(const Instr& instr, const Instances& instances, Axes parted = 0) {
    if (instr.blocks.empty()) return run_plain(instr, instances);
    const Axes parting = parting_axes(instr, uniformity_);
    for (const auto& [place, part] : split(instances, parting)) {
      if (instr.op == Op::If) {
        run_if(instr, part, parted | parting);
      } else {
        run_loop(instr, part, parted | parting);
      }
    }
  }

 protected:
  // Builds a nested block with `fill`, and returns its yields.
  virtual Values nested(const std::function<Values()>& fill) { return fill(); }
  // May take a loop's first trips in a faster form. Takes and returns what the loop carries.
  virtual Values run_first_trips(const Instr& /*loop*/, const Instances& /*instances*/,
                                 const Values& carried) {
    return carried;
  }
  // A condition under which the instances must leave a loop whatever its own tests say, or none.
  virtual Value must_leave(const Instances& /*instances*/, Axes /*parted*/) { return {}; }

  // Across the edge of a block, a value travels once for each set of instances that agree on it.
  Values collect(const Instances& instances, std::span<const Value> from, const Values& to) const {
    Values collected;
    for (size_t i = 0; i < to.size(); i++) {
      for (const auto& [place, part] : split(instances, uniformity_.axes(to[i]))) {
        collected.push_back(part.front()->mapped(from[i]));
      }
    }
    return collected;
  }

  void deal(const Instances& instances, const Values& to, const Values& collected) const {
    auto next = collected.begin();
    for (Value value : to) {
      for (const auto& [place, part] : split(instances, uniformity_.axes(value))) {
        for (Instance* instance : part) instance->set(value, *next);
        ++next;
      }
    }
  }

 private:
  // The sets of instances that are at one position along these axes, in row-major order.
  static auto split(const Instances& instances, Axes axes) {
    std::map<std::pair<uint32_t, uint32_t>, Instances> parts;
    for (Instance* instance : instances) {
      const auto [x, y] = instance->offset();
      parts[{(axes & 2) != 0 ? y : 0, (axes & 1) != 0 ? x : 0}].push_back(instance);
    }
    return parts;
  }

  void run_plain(const Instr& instr, const Instances& instances) {
    const Axes axes = instr.results.empty() ? kAllAxes : uniformity_.axes(instr.result());
    for (const auto& [place, part] : split(instances, axes)) {
      part.front()->run(instr);
      for (Instance* other : std::span(part).subspan(1)) {
        other->set(instr.result(), part.front()->mapped(instr.result()));
      }
    }
  }

  void run_if(const Instr& branch, const Instances& instances, Axes parted) {
    const auto arm = [&](const Block& block) {
      return nested([&] {
        for (const Instr& instr : block.instrs) run(instr, instances, parted);
        return collect(instances, block.yields, branch.results);
      });
    };
    const Values results = builder_.branch(
        instances.front()->mapped(branch.args[0]), [&] { return arm(branch.blocks[0]); },
        [&] { return arm(branch.blocks[1]); });
    deal(instances, branch.results, results);
  }

  void run_loop(const Instr& loop, const Instances& instances, Axes parted) {
    const Block& body = loop.blocks[0];
    const Values first =
        run_first_trips(loop, instances, collect(instances, loop.args, body.params));
    const Value forced = must_leave(instances, parted);
    const auto trip = [&] {
      for (const Instr& instr : body.instrs) {
        if (instr.op != Op::Exit) {
          run(instr, instances, parted);
          continue;
        }
        const Value leaves = instances.front()->mapped(instr.args[0]);
        builder_.exit(forced ? builder_.apply(Op::Or, {leaves, forced}) : leaves,
                      collect(instances, std::span(instr.args).subspan(1), loop.results));
      }
      return collect(instances, body.yields, body.params);
    };
    deal(instances, loop.results, builder_.loop(first, [&](const Values& carried) {
      deal(instances, body.params, carried);
      return nested(trip);
    }));
  }

  const Uniformity& uniformity_;
  Builder& builder_;
};

}  // namespace freshet::ir
