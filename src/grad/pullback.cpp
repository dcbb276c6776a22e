#include "grad/pullback.h"

#include <algorithm>
#include <deque>

namespace freshet::grad {
namespace {

constexpr size_t kMostAnswers = 32;
constexpr uint64_t kMostInstancesForElement = 256;
constexpr uint32_t kLongestContractedAxis = 1U << 29;  // so that solving a subscript cannot wrap

struct Answer {
  ir::Shape space;
  std::vector<ir::Shape> operands;
  std::vector<uint64_t> scalars;
  ir::ScalarSet rests_on;
  std::shared_ptr<const Pullback> pullback;

  bool serves(const Step& step) const {
    const auto shape_of = [](const Operand& operand) { return operand.box.shape; };
    if (space != step.space || !std::ranges::equal(operands, step.operands, {}, {}, shape_of))
      return false;
    const std::vector<ir::Param>& params = step.code->kernel().params;
    for (uint32_t slot = 0; slot < params.size(); slot++) {
      if (params[slot].role != ir::Role::Scalar || (rests_on & ir::scalar_bit(slot)) == 0) continue;
      const uint32_t first = params[slot].binding / 8;
      const auto words = std::span(scalars).subspan(first, (params[slot].layout.size + 7) / 8);
      if (!std::equal(words.begin(), words.end(), step.scalars.begin() + first)) return false;
    }
    return true;
  }
};

bool is_ever_folded(const Routes& routes, uint32_t temporary) {
  return std::ranges::any_of(routes.gathers, [&](const Route& route) {
    return route.temporary == temporary &&
           std::ranges::any_of(route.choices, [](const Route::Choice& choice) {
             return std::ranges::any_of(choice.pieces, &Piece::is_folded);
           });
  });
}

void add_spreads(const Step& step, const Routes& routes, std::span<const Weight> weights,
                 uint32_t number, Pullback& pullback) {
  const Adjoint& adjoint = *pullback.adjoint;
  Pullback::Temporary& temporary = pullback.temporaries[number];
  temporary.is_weighted = !weights.empty();
  temporary.weight_ports = ports_of(adjoint.code->kernel(), weights);
  const ir::Layout& element = step.code->param(temporary.port).layout;
  const ir::Shape& operand = step.operands[temporary.port].box.shape;
  std::vector<Transposition> jobs;
  const auto add = [&](const Route& route, const Piece& piece, const Term& term) {
    const Spread wanted = route.is_flat ? Spread{{.shape = step.space}, step.space}
                                        : Spread{piece.part, piece.folded};
    size_t i = 0;
    while (i < jobs.size() &&
           (temporary.spreads[i].part != wanted.part || jobs[i].space != wanted.folded ||
            jobs[i].is_flat != route.is_flat)) {
      i++;
    }
    if (i == jobs.size()) {
      temporary.spreads.push_back(wanted);
      jobs.push_back({*temporary.layout, element, wanted.folded, operand, route.is_flat,
                      adjoint.code->kernel(), weights});
    }
    jobs[i].terms.push_back(term);
  };
  size_t gather = 0;
  ir::walk(routes.code->kernel(), [&](const ir::Instr& instr) {
    if (instr.op != ir::Op::Gather) return;
    const Route& route = routes.gathers[gather];
    const auto& fields = adjoint.fields[gather++];
    for (size_t i = 0; i < fields.size() && route.temporary == number; i++) {
      for (const Piece& piece : route.choices[i].pieces)
        add(route, piece, {fields[i].value(), instr.field, piece.map});
    }
  });
  for (size_t i = 0; i < jobs.size(); i++)
    temporary.spreads[i].gather = transposed(*pullback.code, number, std::move(jobs[i]));
}

// The adjoint's ports whose atomics are worth turning into sums by each element. A few elements
// would each have too much to do, and their atomics are tallied anyway.
std::vector<uint32_t> contractible_ports(const Step& step, const Routes& routes,
                                         const Adjoint& adjoint) {
  std::vector<bool> is_clamped(step.operands.size());
  size_t gather = 0;
  ir::walk(routes.code->kernel(), [&](const ir::Instr& instr) {
    if (instr.op != ir::Op::Gather) return;
    const Route& route = routes.gathers[gather++];
    if (route.kind == Route::Kind::Atomic && !route.stays_inside)
      is_clamped[routes.code->kernel().params[instr.slot].binding] = true;
  });
  std::vector<uint32_t> ports;
  for (uint32_t i = 0; i < adjoint.extras.size(); i++) {
    const auto [kind, port] = adjoint.extras[i];
    if (kind != Adjoint::Extra::Kind::Atomic || is_clamped[port]) continue;
    const ir::Shape& shape = step.operands[port].box.shape;
    // Along an axis of one element, the access map does not show clamping.
    bool is_full = true;
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++)
      is_full &= (shape.extents[axis] > 1) == (axis < step.code->param(port).rank);
    if (is_full && std::ranges::max(shape.extents) <= kLongestContractedAxis &&
        shape.count() * kMostInstancesForElement >= step.space.count())
      ports.push_back(step.operands.size() + i);
  }
  return ports;
}

Answer find_answer(const Step& step, std::span<const Varies> given,
                   const std::vector<bool>& seeded) {
  Answer answer{step.space, {}, step.scalars, 0};
  std::vector<ir::Extents> extents;
  for (const Operand& operand : step.operands)
    extents.push_back(answer.operands.emplace_back(operand.box.shape).extents);
  const ir::CallFacts call{step.space.extents, extents,
                           reinterpret_cast<const std::byte*>(step.scalars.data())};
  const Routes routes = find_routes(*step.code, given, step.space, call, answer.rests_on);
  const Adjoint& adjoint = adjoint_of(routes, given, seeded);
  std::vector<bool> movable;
  for (const auto [kind, number] : adjoint.extras)
    movable.push_back(kind == Adjoint::Extra::Kind::Temporary && !is_ever_folded(routes, number));
  const Unweighted& lean = unweighted(adjoint, movable);
  Pullback pullback{&adjoint, lean.code};
  for (const uint32_t slot : routes.temporaries)
    pullback.temporaries.push_back({step.code->kernel().params[slot].binding});
  for (uint32_t i = 0; i < adjoint.extras.size(); i++) {
    const auto [kind, number] = adjoint.extras[i];
    if (kind != Adjoint::Extra::Kind::Temporary) continue;
    pullback.temporaries[number].layout = &lean.code->param(step.operands.size() + i).layout;
    add_spreads(step, routes, lean.weights[i], number, pullback);
  }
  const auto ports = contractible_ports(step, routes, adjoint);
  std::vector<ir::Coordinate> coordinates;
  if (routes.rows && !ports.empty()) {
    const ir::CallFacts flat{routes.rows->extents, extents, call.scalars, true};
    coordinates = ir::Accesses(lean.code->kernel()).coordinates(flat, answer.rests_on);
  }
  pullback.common_shape = coordinates.empty() ? step.space : *routes.rows;
  const Contracted& rest =
      contracted(*lean.code, step.operands.size(), ports, pullback.common_shape.rank, coordinates);
  pullback.code = rest.code;
  pullback.contractions = rest.contractions;
  answer.pullback = std::make_shared<Pullback>(std::move(pullback));
  return answer;
}

}  // namespace

std::shared_ptr<const Pullback> pullback_of(const Step& step, std::span<const Varies> given,
                                            const std::vector<bool>& seeded) {
  Key key = key_with(Derived::Pullbacks, given);
  key.second.insert(key.second.end(), seeded.begin(), seeded.end());
  const std::lock_guard lock(step.code->mutex());
  auto& answers = step.code->remember(key, [] { return std::deque<Answer>(); });
  const auto found =
      std::ranges::find_if(answers, [&](const Answer& old) { return old.serves(step); });
  if (found != answers.end()) return found->pullback;
  answers.push_front(find_answer(step, given, seeded));
  if (answers.size() > kMostAnswers) answers.pop_back();
  return answers.front().pullback;
}

}  // namespace freshet::grad
