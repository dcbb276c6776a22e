#include "backend/check/nan_trail.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "backend/check/interpreter.h"
#include "backend/host/float_environment.h"
#include "ir/evaluate.h"

namespace freshet::backend::check {
namespace {

using ir::Op;

constexpr size_t kMostGathersShown = 6;
constexpr size_t kMostFieldsShown = 16;
// Once one has been passed on, so many more groups may still show one that is made.
constexpr uint64_t kPatience = 1 << 20;

std::string spell_real(ir::Type type, uint64_t bits) {
  const double real = ir::real_in_field(type, bits);
  if (std::isnan(real)) return "nan";  // its sign differs between devices
  return type == ir::Type::F64 ? fmt::format("{}", real)
                               : fmt::format("{}", static_cast<float>(real));
}

std::string spell_number(ir::Type type, uint64_t bits) {
  if (ir::is_float(type)) return spell_real(type, bits);
  return ir::is_signed(type) ? std::to_string(ir::as_integer(type, bits)) : std::to_string(bits);
}

std::string spell_operation(const Code& code, const Instance& instance) {
  std::vector<std::string> args;
  for (const ir::Value arg : std::span(code.args).first(code.arg_count))
    args.push_back(spell_number(arg.type, instance[arg]));
  switch (code.op) {
    case Op::Add: return fmt::format("{} + {}", args[0], args[1]);
    case Op::Sub: return fmt::format("{} - {}", args[0], args[1]);
    case Op::Mul: return fmt::format("{} * {}", args[0], args[1]);
    case Op::Div: return fmt::format("{} / {}", args[0], args[1]);
    case Op::Rem: return fmt::format("fmod({}, {})", args[0], args[1]);
    case Op::Fma: return fmt::format("{} * {} + {}", args[0], args[1], args[2]);
    case Op::Convert: return "(float)" + args[0];
    case Op::ToHalf: return "(half)" + args[0];
    default: return fmt::format("{}({})", ir::info(code.op).name, fmt::join(args, ", "));
  }
}

// Ends the run.
struct TrailEnd {};

class NanFollower final : public Observer {
 public:
  NanFollower(const Interpreter& interpreter, const NanInquiry& inquiry)
      : interpreter_(interpreter), kernel_(interpreter.kernel()), inquiry_(inquiry) {
    for (uint32_t slot = 0; slot < kernel_.params.size(); slot++)
      reals_.push_back(ir::Reals::of(kernel_, slot));
    is_used_.resize(kernel_.params.size());
    ir::walk(kernel_, [&](const ir::Instr& instr) {
      if (instr.op == Op::Scalar) is_used_[instr.slot] = true;
    });
    members_.assign(std::max(kernel_.group_size, 1U),
                    {std::vector<Origin>(interpreter.bytecode().registers.size())});
  }

  void start_group(std::span<const Instance> /*group*/) override {
    if (trail && ++groups_since_trail_ > kPatience) throw TrailEnd();
    for (Member& member : members_) member.gathered.clear();
  }

  void before(const Code& code, const Instance& instance) override {
    Origin origin;
    if (code.kind == Kind::Compute) origin = computed(code, instance);
    if (code.kind == Kind::Access) origin = accessed(code, instance);
    if (code.kind == Kind::Move) origin = origin_of(code.args[0], instance);
    if (code.result != 0) members_[instance.member].registers[code.result] = std::move(origin);
  }

  // A shuffled word has the origin of any that was offered with its bits.
  void met(const Code& meeting, std::span<const Instance> group) override {
    if (meeting.op != Op::Shuffle && meeting.op != Op::ShuffleFrom) return;
    for (const Instance& giver : group) {
      const Origin origin = origin_of(meeting.args[0], giver);
      if (origin == nullptr) continue;
      for (const Instance& taker : group) {
        if (taker.registers[meeting.result] == giver[meeting.args[0]])
          members_[taker.member].registers[meeting.result] = origin;
      }
    }
  }

  void yielded(const Listing& listing, const Instance& instance) override {
    const uint32_t target = kernel_.reduction->target();
    for (const uint32_t field : reals_[target].fields) {
      const ir::Type type = reals_[target].layout.fields[field].type;
      leave({listing.yields[field], type}, target, {}, instance);
    }
  }

  std::optional<NanTrail> trail;

 private:
  using Origin = std::shared_ptr<const NanTrail>;
  struct Element {
    uint32_t slot;
    Position position;

    bool operator==(const Element&) const = default;
  };
  struct Member {
    std::vector<Origin> registers;
    std::vector<Element> gathered = {};  // the latest last
  };

  ir::NonFinite sought_in(ir::Type type, uint64_t bits) const {
    return ir::non_finite(type, bits) & inquiry_.sought;
  }

  const Origin& origin_of(ir::Value value, const Instance& instance) const {
    return members_[instance.member].registers[value.id];
  }

  // Of a value that is sought. Null for a reduction's partial result, which has been followed.
  Origin source_of(ir::Value value, ir::Location location, const Instance& instance) const {
    if (const Origin& known = origin_of(value, instance)) return known;
    const uint64_t constant = interpreter_.bytecode().registers[value.id];
    if (constant == 0) return nullptr;
    return arise(true, sought_in(value.type, constant),
                 "the constant " + spell_real(value.type, constant), location, instance);
  }

  Origin arise(bool is_made, ir::NonFinite kind, std::string cause, ir::Location location,
               const Instance& instance) const {
    return std::make_shared<NanTrail>(NanTrail{is_made, kind, std::move(cause), location,
                                               instance.position, spell_operands(instance)});
  }

  Origin computed(const Code& code, const Instance& instance) const {
    const auto [first, second, third] = std::tie(code.args[0], code.args[1], code.args[2]);
    if (code.op == Op::Select && !ir::is_float(code.type))
      return origin_of(instance[first] != 0 ? second : third, instance);
    if (code.op == Op::Bitcast && origin_of(first, instance)) return origin_of(first, instance);
    if (!ir::is_float(code.type) && code.op != Op::ToHalf) return nullptr;
    const uint64_t bits = ir::evaluate(code.op, code.type, first.type, instance[first],
                                       instance[second], instance[third]);
    const ir::NonFinite kind = sought_in(code.type, bits);
    if (kind == 0) return nullptr;
    if (code.op == Op::Select)
      return source_of(instance[first] != 0 ? second : third, code.location, instance);
    for (const ir::NonFinite blamed : {ir::kNan, ir::kInfinity}) {
      for (const ir::Value arg : std::span(code.args).first(code.arg_count)) {
        const bool is_real = ir::is_float(arg.type) || code.op == Op::FromHalf;
        if (is_real && sought_in(arg.type, instance[arg]) == blamed)
          return source_of(arg, code.location, instance);
      }
    }
    return arise(true, kind, spell_operation(code, instance) + " = " + spell_real(code.type, bits),
                 code.location, instance);
  }

  Origin accessed(const Code& code, const Instance& instance) {
    switch (code.op) {
      case Op::Scalar: return loaded(code, {}, instance);
      case Op::Read:
        return loaded(code, operands().own_element(code.slot, instance.position), instance);
      case Op::Gather:
      case Op::ScatterRead: return loaded(code, note_gather(code, instance), instance);
      case Op::Write:
      case Op::Scatter:
        if (holds_real(code) && !code.stands_for_refused_write)
          leave(code.args[0], code.slot, code.location, instance);
        return nullptr;
      case Op::ScatterAtomic: return scattered_atomically(code, instance);
      case Op::ArrayLoad:
      case Op::ArrayStore:
      case Op::ArrayAtomic: return in_array(code, instance);
      default: return nullptr;
    }
  }

  bool holds_real(const Code& code) const {
    return std::ranges::binary_search(reals_[code.slot].fields, code.field);
  }

  Position note_gather(const Code& code, const Instance& instance) {
    const Element element{code.slot, operands().subscripted(code, instance)};
    std::vector<Element>& gathered = members_[instance.member].gathered;
    std::erase(gathered, element);
    if (gathered.size() == kMostGathersShown) gathered.erase(gathered.begin());
    gathered.push_back(element);
    return element.position;
  }

  Origin loaded(const Code& code, const Position& position, const Instance& instance) const {
    if (!holds_real(code)) return nullptr;
    const uint64_t bits = code.op == Op::Scalar ? operands().scalar(code.slot, code.field)
                                                : operands().load(code.slot, code.field, position);
    const ir::NonFinite kind = sought_in(reals_[code.slot].layout.fields[code.field].type, bits);
    if (kind == 0) return nullptr;
    return arise(false, kind, spell({code.slot, position}), code.location, instance);
  }

  // Null unless the update itself overflows.
  Origin updated(const Code& code, uint64_t old, ir::Value value, const Instance& instance) const {
    const uint64_t bits = atomically_updated(old, code, instance);
    const ir::NonFinite kind = sought_in(value.type, bits);
    if (kind == 0 || sought_in(value.type, old) != 0) return nullptr;
    if (sought_in(value.type, instance[value]) != 0)
      return source_of(value, code.location, instance);
    return arise(true, kind,
                 fmt::format("{} + {} = {}", spell_real(value.type, old),
                             spell_real(value.type, instance[value]), spell_real(value.type, bits)),
                 code.location, instance);
  }

  Origin scattered_atomically(const Code& code, const Instance& instance) {
    if (!ir::is_float(code.args[0].type)) return nullptr;
    const Position element = note_gather(code, instance);
    const uint64_t old = operands().load(code.slot, code.field, element);
    conclude(updated(code, old, code.args[0], instance), code.slot);
    return loaded(code, element, instance);
  }

  Origin in_array(const Code& code, const Instance& instance) {
    const bool is_private = kernel_.arrays[code.slot].space == ir::Space::Private;
    const std::tuple place(code.slot, is_private ? instance.member : 0, instance[code.args[0]]);
    const auto known = in_arrays_.find(place);
    Origin old = known != in_arrays_.end() ? known->second : nullptr;
    const ir::Value value = code.args[1];
    if (code.op == Op::ArrayAtomic && ir::is_float(value.type)) {
      if (Origin made = updated(code, interpreter_.array_element(code, instance), value, instance))
        in_arrays_[place] = std::move(made);
    } else if (code.op == Op::ArrayStore) {
      const bool is_sought =
          ir::is_float(value.type) && sought_in(value.type, instance[value]) != 0;
      Origin stored =
          is_sought ? source_of(value, code.location, instance) : origin_of(value, instance);
      if (stored != nullptr || old != nullptr) in_arrays_[place] = std::move(stored);
    }
    return old;
  }

  void leave(ir::Value value, uint32_t slot, ir::Location location, const Instance& instance) {
    if (sought_in(value.type, instance[value]) != 0)
      conclude(source_of(value, location, instance), slot);
  }

  void conclude(const Origin& origin, uint32_t slot) {
    if (origin == nullptr || (trail && !origin->is_made)) return;
    trail = *origin;
    trail->destination = kernel_.params[slot].name;
    if (origin->is_made) throw TrailEnd();
  }

  // "a[2][7] = 0.5"
  std::string spell(const Element& element) const {
    const ir::Param& param = kernel_.params[element.slot];
    std::string text = param.name;
    for (uint32_t axis = param.rank; axis-- > 0;)
      text += fmt::format("[{}]", element.position[axis]);
    const std::byte* place =
        param.role == ir::Role::Scalar
            ? inquiry_.step.scalars + param.binding
            : operands().locate(element.slot, 0, element.position) - param.layout.fields[0].offset;
    return text + " = " + spell_element(reals_[element.slot], place);
  }

  std::string spell_operands(const Instance& instance) const {
    std::vector<std::string> all;
    for (uint32_t slot = 0; slot < kernel_.params.size(); slot++) {
      const ir::Param& param = kernel_.params[slot];
      if (param.name.empty()) continue;
      if (is_used_[slot]) all.push_back(spell({slot, {}}));
      const bool is_own = param.role == ir::Role::Input || param.role == ir::Role::Output;
      if (is_own && inquiry_.usage[param.binding].reads)
        all.push_back(spell({slot, operands().own_element(slot, instance.position)}));
    }
    for (const Element& element : members_[instance.member].gathered) all.push_back(spell(element));
    return fmt::format("{}", fmt::join(all, ", "));
  }

  const Operands& operands() const { return interpreter_.operands(); }

  const Interpreter& interpreter_;
  const ir::Kernel& kernel_;
  const NanInquiry& inquiry_;
  std::vector<ir::Reals> reals_;  // by slot
  std::vector<bool> is_used_;     // by slot, of Scalars
  std::vector<Member> members_;
  std::map<std::tuple<uint32_t, uint32_t, uint64_t>, Origin> in_arrays_;  // by slot, owner, index
  uint64_t groups_since_trail_ = 0;
};

}  // namespace

std::optional<NanTrail> follow_nans(const NanInquiry& inquiry) {
  const host::StandardFloats floats;
  Interpreter interpreter(inquiry.kernel);
  NanFollower follower(interpreter, inquiry);
  const ir::Kernel& kernel = *inquiry.kernel;
  const auto scatters_reals = [](const ir::Param& param) {
    const auto may_be_real = [](ir::Field field) {
      return ir::is_float(field.type) || field.type == ir::Type::I16;
    };
    return param.role == ir::Role::Scatter && std::ranges::any_of(param.layout.fields, may_be_real);
  };
  try {
    if (kernel.group_size != 0 || std::ranges::any_of(kernel.params, scatters_reals)) {
      interpreter.run(inquiry.step, &follower);
    } else {
      for (const Position& element : inquiry.suspects)
        interpreter.run_for(element, inquiry.step, &follower);
    }
  } catch (const TrailEnd&) {
    // The follower has seen enough.
  }
  return follower.trail;
}

std::string spell_element(const ir::Reals& reals, const std::byte* element) {
  std::vector<std::string> fields;
  for (uint32_t field = 0; field < reals.layout.fields.size(); field++) {
    if (field == kMostFieldsShown) {
      fields.emplace_back("...");
      break;
    }
    const auto [type, offset] = reals.layout.fields[field];
    uint64_t bits = 0;
    std::memcpy(&bits, element + offset, ir::size_of(type));
    fields.push_back(std::ranges::binary_search(reals.fields, field) ? spell_real(type, bits)
                                                                     : spell_number(type, bits));
  }
  return fields.size() == 1 ? fields[0] : fmt::format("{{{}}}", fmt::join(fields, ", "));
}

}  // namespace freshet::backend::check
