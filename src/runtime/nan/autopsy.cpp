#include "runtime/nan/autopsy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "backend/check/nan_trail.h"
#include "graph/collective.h"
#include "runtime/profile/sites.h"

namespace freshet::runtime::nan {
namespace {

using backend::check::NanTrail;
using backend::check::spell_element;
using graph::kNone;

// Where some were passed on, so many elements are looked at for one that was made.
constexpr size_t kMostSuspects = 4096;

std::string_view noun_for(ir::NonFinite kind) { return kind == ir::kInfinity ? "infinity" : "NaN"; }

std::string spell_position(const plan::Extents& position, uint32_t rank) {
  return fmt::format("({})", fmt::join(std::span(position).first(rank), ", "));
}

// The element that has this number in row-major order.
plan::Extents position_at(uint64_t number, const plan::Shape& shape) {
  plan::Extents position;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    position[axis] = number % shape.extents[axis];
    number /= shape.extents[axis];
  }
  return position;
}

uint64_t offset_in(const graph::View& view, const plan::Extents& position) {
  uint64_t offset = 0;
  for (uint32_t axis = ir::kMaxRank; axis-- > 0;)
    offset = offset * view.whole[axis] + view.box.origin[axis] + position[axis];
  return offset;
}

class Autopsy {
 public:
  explicit Autopsy(Evidence& evidence)
      : evidence_(evidence), call_(evidence.call), anatomy_(*call_.anatomy) {
    for (uint32_t port = 0; port < call_.uses.size(); port++) {
      if (call_.uses[port].writes != kNone) find_suspects(port);
    }
    std::ranges::stable_sort(suspects_, {}, &Suspect::number);
  }

  bool has_suspects() const { return !suspects_.empty(); }

  Verdict verdict() {
    const bool is_scan = call_.routine->collective != nullptr;
    const std::optional<NanTrail> trail = is_scan ? std::nullopt : interpret();
    if (trail) return trail->is_made ? made(*trail) : passed_on(*trail);
    return evidence_.given == 0 || is_scan ? seen_on_device() : held_by_operand();
  }

 private:
  struct Suspect {
    uint32_t port;
    uint64_t number;  // in its box
  };

  plan::Shape shape_of(uint32_t port) const { return call_.view_of(call_.uses[port]).box.shape; }

  const std::byte* element(uint32_t port, uint32_t slot, uint64_t number) const {
    const graph::View view = call_.view_of(call_.uses[port]);
    return evidence_.contents.at(slot).data() +
           offset_in(view, position_at(number, view.box.shape)) * anatomy_.ports[port].layout.size;
  }

  ir::NonFinite sought_at(uint32_t port, uint32_t slot, uint64_t number) const {
    return anatomy_.ports[port].non_finite_in(element(port, slot, number)) & evidence_.sought;
  }

  std::string spell_at(uint32_t port, uint32_t slot, uint64_t number) const {
    return spell_element(anatomy_.ports[port], element(port, slot, number));
  }

  void find_suspects(uint32_t port) {
    if (anatomy_.ports[port].is_empty()) return;
    const size_t most = suspects_.size() + kMostSuspects;
    const uint64_t count = shape_of(port).count();
    for (uint64_t number = 0; number < count && suspects_.size() < most; number++) {
      if (sought_at(port, call_.uses[port].writes, number) != 0)
        suspects_.push_back({port, number});
    }
  }

  std::optional<NanTrail> interpret() {
    std::map<uint32_t, std::vector<std::byte>> outputs;  // by slot, as the call found them
    std::vector<backend::Buffer> buffers(call_.uses.size());
    std::vector<plan::Operand> operands;
    std::vector<ir::Usage> usage;
    for (const Journal::Use& use : call_.uses) {
      const graph::Port& port = call_.routine->ports[operands.size()];
      backend::Buffer& buffer = buffers[operands.size()];
      if (use.reads != kNone) buffer.host = evidence_.contents.at(use.reads).data();
      if (use.writes != kNone) {
        const auto [output, is_new] = outputs.try_emplace(use.writes);
        if (is_new && use.reads != kNone) output->second = evidence_.contents.at(use.reads);
        output->second.resize(evidence_.contents.at(use.writes).size());
        buffer.host = output->second.data();
      }
      const graph::View view = call_.view_of(use);
      operands.push_back(
          {{buffer.host != nullptr ? &buffer : nullptr, offset_in(view, {}) * port.element_bytes},
           view.box.shape,
           {view.whole[0], view.whole[1], view.whole[2]}});
      usage.push_back(port.usage);
    }
    std::vector<plan::Extents> elements;
    for (const auto [port, number] : suspects_)
      elements.push_back(position_at(number, shape_of(port)));
    return backend::check::follow_nans({call_.routine->code(),
                                        {0, call_.space, operands.data(), call_.scalar_block()},
                                        usage,
                                        evidence_.sought,
                                        elements});
  }

  std::string heading(ir::Location location) const {
    if (call_.routine->collective != nullptr) return anatomy_.name;
    const ir::Kernel& code = *call_.routine->code();
    const std::string place =
        location.line != 0 ? profile::line_of(code, location) : profile::line_of(code);
    return fmt::format("kernel '{}': {}", anatomy_.name, place);
  }

  std::string turn() const { return fmt::format("call {} of '{}'", call_.turn, anatomy_.name); }

  Verdict made(const NanTrail& trail) const {
    // Only what the runtime has added to a kernel lacks a line.
    const bool is_constant = trail.cause.starts_with("the constant");
    const bool is_of_scalars = trail.location.line == 0 && !is_constant;
    const char* const cure =
        trail.kind == ir::kInfinity
            ? "\n  If that is meant, set FRESHET_FIND_NANS=only to seek NaNs alone."
            : "";
    return {true, trail.kind,
            fmt::format(
                "{}: call {} made the first {}, in {}: {}\n  That was {}{}{}. It went to {}.{}",
                heading(trail.location), call_.number, noun_for(trail.kind),
                is_of_scalars ? "its arithmetic on Scalars"
                              : "instance " + spell_position(trail.instance, call_.space.rank),
                trail.cause, turn(), trail.operands.empty() ? "" : ", with ", trail.operands,
                trail.destination.empty() ? "the result" : "'" + trail.destination + "'", cure)};
  }

  Verdict from_host(ir::NonFinite kind, ir::Location location, const std::string& what) const {
    const bool is_infinity = kind == ir::kInfinity;
    return {
        false, kind,
        fmt::format("{}: call {} passes on {} {} that came from the host: {}\n  That was {}. {}",
                    heading(location), call_.number, is_infinity ? "an" : "a", noun_for(kind), what,
                    turn(),
                    is_infinity ? "From here on, only NaNs are sought."
                                : "From here on, calls that are given a NaN are passed over.")};
  }

  Verdict passed_on(const NanTrail& trail) const {
    return from_host(trail.kind, trail.location,
                     fmt::format("{}, in instance {}", trail.cause,
                                 spell_position(trail.instance, call_.space.rank)));
  }

  // The call has left it where it was.
  Verdict held_by_operand() const {
    const auto [port, number] = suspects_.at(0);
    const uint32_t slot = call_.uses[port].writes;
    const ir::NonFinite kind = std::bit_floor(sought_at(port, slot, number));
    return from_host(kind, {},
                     fmt::format("'{}' holds {} at {}", anatomy_.port_names[port],
                                 spell_at(port, slot, number), spell_place(port, number)));
  }

  std::string spell_place(uint32_t port, uint64_t number) const {
    return spell_position(position_at(number, shape_of(port)), shape_of(port).rank);
  }

  // For a scan, and for what only the device's own arithmetic or order of folding makes.
  Verdict seen_on_device() const {
    const auto [port, number] = suspects_.at(0);
    const uint32_t slot = call_.uses[port].writes;
    const ir::NonFinite kind = std::bit_floor(sought_at(port, slot, number));
    std::string detail =
        "The interpreter stores none, so it comes from this device's math functions, from fast "
        "math, or from the order of a reduction or of atomics.";
    if (const auto& scan = call_.routine->collective) {
      const uint32_t items = call_.uses[0].reads;
      if (scan->is_exclusive && number == 0)
        return from_host(kind, {}, "the initial value is " + spell_at(port, slot, 0));
      const uint64_t item = scan->is_exclusive ? number - 1 : number;
      if (sought_at(0, items, item) != 0) {
        return from_host(
            kind, {}, fmt::format("item {} is {}", spell_place(0, item), spell_at(0, items, item)));
      }
      detail =
          fmt::format("The item was {}, and the result before it {}.", spell_at(0, items, item),
                      number > 0 ? spell_at(port, slot, number - 1) : "none");
    }
    return {true, kind,
            fmt::format("{}: call {} made the first {}: '{}' holds {} at {}\n  That was {}. {}",
                        heading({}), call_.number, noun_for(kind), anatomy_.port_names[port],
                        spell_at(port, slot, number), spell_place(port, number), turn(), detail)};
  }

  Evidence& evidence_;
  const Journal::Call& call_;
  const Anatomy& anatomy_;
  std::vector<Suspect> suspects_;
};

}  // namespace

std::optional<Verdict> examine(Evidence evidence) {
  Autopsy autopsy(evidence);
  return autopsy.has_suspects() ? std::optional(autopsy.verdict()) : std::nullopt;
}

}  // namespace freshet::runtime::nan
