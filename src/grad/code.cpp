#include "grad/code.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/collective.h"
#include "ir/implied.h"
#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::grad {
namespace {

using ir::Instr;
using ir::Op;
using ir::Role;

// The call on the tape has printed and has been checked, which must not happen again.
class Silencer : public ir::Rewriter {
 public:
  using Rewriter::detached_copy;
  using Rewriter::Rewriter;

 protected:
  ir::Values rewrite(const Instr& instr) override {
    if (instr.op == Op::Print || instr.op == Op::Check) return {};
    if (instr.op != Op::ScatterRead) return copy(instr, instr.slot);
    return {builder().gather(instr.slot, instr.field, mapped(instr.args))};
  }
};

ir::Kernel silenced(const ir::Kernel& kernel) {
  ir::Kernel silent = ir::without_code(kernel);
  silent.messages.clear();
  const std::vector<ir::Usage> usage = ir::usage_of(kernel);
  for (uint32_t slot = 0; slot < usage.size(); slot++) {
    Role& role = silent.params[slot].role;
    if (role == Role::Scatter && !usage[slot].writes) role = Role::Gather;
  }
  ir::Builder builder(silent);
  Silencer silencer(kernel, builder);
  silent.body = silencer.detached_copy(kernel.body);
  if (const auto& reduction = kernel.reduction)
    silent.reduction = reduction->with(silencer.detached_copy(reduction->combine));
  return silent;
}

// Reversing declares arrays for all that might have to be kept, and few are.
void shrink_unused_arrays(ir::Kernel& kernel) {
  std::vector<bool> is_used(kernel.arrays.size());
  ir::walk(kernel, [&](const Instr& instr) {
    if (instr.op >= Op::ArrayLoad && instr.op <= Op::ArrayAtomic) is_used[instr.slot] = true;
  });
  for (size_t slot = 0; slot < is_used.size(); slot++) {
    if (!is_used[slot]) kernel.arrays[slot] = {ir::Type::I32, 1};
  }
}

class Accumulator : public ir::Rewriter {
 public:
  Accumulator(const ir::Kernel& source, ir::Builder& builder, const std::vector<bool>& ports)
      : Rewriter(source, builder), ports_(ports) {}

 protected:
  ir::Values rewrite(const Instr& instr) override {
    if (instr.op != Op::Write || !ports_[source().params[instr.slot].binding])
      return copy(instr, instr.slot);
    ir::Builder& b = builder();
    const ir::Value term = mapped(instr.args[0]);
    const Instr* made = definitions_[instr.args[0].id];
    if (is_float(term.type) && !(made->op == Op::Const && made->bits == 0))
      b.write(instr.slot, instr.field, b.add(b.read(instr.slot, instr.field), term));
    return {};
  }

 private:
  const std::vector<bool>& ports_;
  std::vector<const Instr*> definitions_ = ir::definitions(source());
};

}  // namespace

std::string place_in(const ir::Kernel& kernel, ir::Location location) {
  ir::walk(kernel, [&](const Instr& instr) {
    if (location.line == 0) location = instr.location;
  });
  if (location.line == 0 || location.file >= kernel.files.size())
    return fmt::format("kernel '{}'", kernel.name);
  return fmt::format("kernel '{}' ({}:{})", kernel.name, kernel.files[location.file],
                     location.line);
}

void refuse_at(const ir::Kernel& kernel, ir::Location location, std::string_view what) {
  throw NoDerivative(fmt::format("{} {}; give the call a rule, or stop the gradient before it",
                                 place_in(kernel, location), what));
}

bool has_reals(const ir::Layout& layout) {
  return std::ranges::any_of(layout.fields, ir::is_float, &ir::Field::type);
}

Code::Code(const ir::Kernel& code) : kernel_(ir::simplify(silenced(code))) {
  shrink_unused_arrays(kernel_);
  const std::vector<ir::Usage> usage = ir::usage_of(kernel_);
  for (uint32_t slot = 0; slot < usage.size(); slot++) {
    if (kernel_.params[slot].role == Role::Scalar) continue;
    slots_.push_back(slot);
    usage_.push_back(usage[slot]);
  }
  fields_used_.resize(slots_.size());
  ir::walk(kernel_, [&](const Instr& instr) {
    if (instr.op >= Op::Read && instr.op <= Op::ScatterAtomic) {
      const ir::Param& used = kernel_.params[instr.slot];
      std::vector<ir::Field>& fields = fields_used_[used.binding];
      if (std::ranges::count(fields, used.layout.fields[instr.field]) == 0)
        fields.push_back(used.layout.fields[instr.field]);
    }
    takes_reals_ |= instr.op == Op::Scalar && is_float(instr.result().type);
    const bool reads_fixed_point = instr.op == Op::Convert && instr.bits == ir::kFixedPoint;
    makes_reals_of_bits_ |=
        (instr.op == Op::Bitcast || instr.op == Op::FromHalf || reads_fixed_point) &&
        is_float(instr.result().type) && !is_float(instr.args[0].type);
  });
  find_obstacle();
}

Code::Code(ir::Kernel signature, const graph::Routine& routine)
    : kernel_(std::move(signature)),
      is_collective_(true),
      takes_reals_(kernel_.scalar_bytes > 0),
      obstacle_(
          " has no derivative; give it a rule, or stop the gradient before it. Of the "
          "collectives, only sums have one") {
  if (const auto& fold = routine.collective->fold)
    obstacle_ = fmt::format(", by {},{}", place_in(*fold), obstacle_);
  for (uint32_t slot = 0; slot < kernel_.params.size(); slot++) {
    if (kernel_.params[slot].role == Role::Scalar) continue;
    usage_.push_back(routine.ports[slots_.size()].usage);
    slots_.push_back(slot);
  }
}

void Code::find_obstacle() try {
  ir::walk(kernel_, [&](const Instr& instr) {
    const bool is_atomic = instr.op == Op::ScatterAtomic || instr.op == Op::ArrayAtomic;
    is_repeatable_ = !is_atomic || instr.results.empty();
    if (!is_repeatable_)
      refuse_at(kernel_, instr.location, "uses the result of an atomic, which has no derivative");
  });
  ir::walk(kernel_, [&](const Instr& instr) {
    const bool is_access = instr.op >= Op::ArrayLoad && instr.op <= Op::ArrayAtomic;
    if ((instr.op >= Op::ThreadId && instr.op <= Op::Ballot) ||
        (is_access && kernel_.arrays[instr.slot].space == ir::Space::Shared)) {
      refuse_at(kernel_, instr.location, "works with its group, which has no derivative");
    }
  });
} catch (const NoDerivative& refusal) {
  obstacle_ = refusal.what();
}

Code& Code::adopt(const ir::Kernel& code) {
  const std::lock_guard lock(mutex_);
  return *adopted_.emplace_back(std::make_unique<Code>(code));
}

Code& Code::derive(const Key& key, const std::function<ir::Kernel()>& make) {
  return *remember(key, [&] { return &adopt(make()); });
}

Code& Code::accumulating(const std::vector<bool>& ports) {
  if (std::ranges::count(ports, true) == 0) return *this;
  return derive({Derived::Accumulating, {ports.begin(), ports.end()}}, [&] {
    ir::Kernel adding = ir::without_code(kernel_);
    ir::Builder builder(adding);
    Accumulator(kernel_, builder, ports).copy_block(kernel_.body);
    return adding;
  });
}

void Code::for_each(const std::function<void(Code&)>& visit) {
  const std::lock_guard lock(mutex_);
  visit(*this);
  for (const std::unique_ptr<Code>& each : adopted_) each->for_each(visit);
}

}  // namespace freshet::grad
