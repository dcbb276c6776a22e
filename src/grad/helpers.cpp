#include "grad/helpers.h"

#include <algorithm>
#include <list>

#include "ir/builder.h"
#include "support/numbers.h"

namespace freshet::grad {
namespace {

using ir::Role;

enum class Helper : uint8_t { Convert, Flip, Clear, Sum };

// Never destroyed, since plans point at what is loaded for its kernels.
Code& helper_owner() {
  static Code& owner = *new Code(ir::Kernel());
  return owner;
}

Code& helper_for(Helper kind, const ir::Layout& from, const ir::Layout& to,
                 const std::function<void(ir::Builder&)>& build) {
  const auto number = [](const ir::Layout& layout) {
    return reinterpret_cast<int64_t>(&lasting(layout));
  };
  const Key key{Derived::Adjoint, {static_cast<int64_t>(kind), number(from), number(to)}};
  return helper_owner().derive(key, [&] {
    ir::Kernel kernel;
    ir::Builder builder(kernel);
    build(builder);
    return kernel;
  });
}

ir::Values flipped_position(ir::Builder& b) {
  ir::Values indices;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    const ir::Value last = b.sub(b.space_extent(axis), b.integer(ir::Type::I32, 1));
    indices.push_back(b.sub(last, b.position(axis)));
  }
  return indices;
}

}  // namespace

const ir::Layout& lasting(const ir::Layout& layout) {
  static auto& known = *new std::list<ir::Layout>;
  const std::lock_guard lock(helper_owner().mutex());
  const auto found = std::ranges::find(known, layout);
  return found != known.end() ? *found : known.emplace_back(layout);
}

Code& converting(const ir::Layout& from, const ir::Layout& to, bool flips) {
  return helper_for(flips ? Helper::Flip : Helper::Convert, from, to, [&](ir::Builder& b) {
    b.kernel().name = "pass_gradient";
    const uint32_t source = b.kernel().add_param(
        {"from", flips ? Role::Gather : Role::Input, from, flips ? ir::kMaxRank : 0});
    const uint32_t target = b.kernel().add_param({"to", Role::Output, to});
    for (uint32_t field = 0; field < to.fields.size(); field++) {
      const ir::Type type = to.fields[field].type;
      const ir::Value given =
          flips ? b.gather(source, field, flipped_position(b)) : b.read(source, field);
      b.write(target, field, is_float(type) ? b.convert(type, given) : b.constant(type, 0));
    }
  });
}

Code& adding(const ir::Layout& layout) {
  return converting(layout, layout).accumulating({false, true});
}

Code& clearing(const ir::Layout& layout) {
  return helper_for(Helper::Clear, layout, layout, [&](ir::Builder& b) {
    b.kernel().name = "clear_gradient";
    const uint32_t target = b.kernel().add_param({"to", Role::Output, layout});
    for (uint32_t field = 0; field < layout.fields.size(); field++)
      b.write(target, field, b.constant(layout.fields[field].type, 0));
  });
}

Code& summing(const ir::Layout& layout) {
  return helper_for(Helper::Sum, layout, layout, [&](ir::Builder& b) {
    ir::Kernel& kernel = b.kernel();
    kernel.name = "sum_gradient";
    const uint32_t terms = kernel.add_param({"terms", Role::Input, layout});
    const uint32_t sum = kernel.add_param({"sum", Role::Target, layout});
    const size_t fields = layout.fields.size();
    ir::Block combine;
    for (uint32_t i = 0; i < 2 * fields; i++)
      combine.params.push_back(kernel.new_value(layout.fields[i % fields].type));
    for (uint32_t field = 0; field < fields; field++) {
      kernel.body.yields.push_back(b.read(terms, field));
      b.inside(combine, [&] {
        combine.yields.push_back(b.add(combine.params[field], combine.params[fields + field]));
      });
    }
    kernel.reduction = {{sum}, std::move(combine)};
  });
}

ir::Layout layout_with(std::span<const ir::Type> types) {
  ir::Layout layout;
  uint32_t alignment = 1;
  for (const ir::Type type : types) {
    alignment = std::max(alignment, size_of(type));
    layout.fields.push_back({type, static_cast<uint32_t>(round_up(layout.size, size_of(type)))});
    layout.size = layout.fields.back().offset + size_of(type);
  }
  layout.size = round_up(layout.size, alignment);
  return layout;
}

ir::Value instance_number(ir::Builder& b) {
  ir::Value number = b.integer(ir::Type::U32, 0);
  for (uint32_t axis = ir::kMaxRank; axis-- > 0;) {
    number = b.add(b.mul(number, b.convert(ir::Type::U32, b.space_extent(axis))),
                   b.convert(ir::Type::U32, b.position(axis)));
  }
  return number;
}

}  // namespace freshet::grad
