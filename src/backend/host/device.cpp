#include "backend/host/device.h"

#include <algorithm>
#include <cstring>

#include "backend/host/float_environment.h"
#include "backend/host/memory.h"
#include "backend/host/stopwatch.h"
#include "backend/host/threads.h"

namespace freshet::backend::host {
namespace {

constexpr uint64_t kBriefBytes = uint64_t{1} << 20;
// Keeps the product of a cost and a count of instances within 64 bits.
constexpr uint64_t kMaxCost = uint64_t{1} << 20;

void copy_pieces(std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) {
    std::memcpy(pointer_to(piece.to), pointer_to(piece.from), piece.bytes);
  }
}

uint64_t block_cost(const ir::Block& block,
                    const std::function<uint64_t(const ir::Instr&)>& cost_of) {
  uint64_t cost = 0;
  for (const ir::Instr& instr : block.instrs) {
    cost += cost_of(instr);
    const uint64_t times = instr.op == ir::Op::Loop ? kGuessedIterations : 1;
    for (const ir::Block& nested : instr.blocks) cost += times * block_cost(nested, cost_of);
  }
  return std::min(cost, kMaxCost);
}

}  // namespace

HostDevice::HostDevice() : threads_(thread_count()) {}

std::unique_ptr<Buffer> HostDevice::allocate(uint64_t bytes, Place /*place*/) {
  return allocate_pages(bytes);
}

template <class Move>
void HostDevice::move_bytes(uint64_t bytes, const Move& move) {
  if (bytes <= kBriefBytes && queue_.is_idle()) return move();
  queue_.push(move);
}

void HostDevice::zero(Address to, uint64_t bytes) {
  move_bytes(bytes, [this, to, bytes] { copier_.zero(pointer_to(to), bytes); });
}

void HostDevice::copy(const Rows& rows) {
  move_bytes(rows.count * rows.first.bytes, [this, rows] { copier_.copy(rows); });
}

void HostDevice::copy_together(std::span<const Piece> pieces) {
  if (queue_.is_idle()) return copy_pieces(pieces);
  queue_.push([kept = std::vector(pieces.begin(), pieces.end())] { copy_pieces(kept); });
}

void HostDevice::upload(Address to, const void* from, uint64_t bytes, Ticket idle) {
  if (bytes <= kBriefBytes && !queue_.has_reached(idle)) {
    // A second copy of a few bytes costs less than waiting for whatever is running.
    const auto* first = static_cast<const std::byte*>(from);
    queue_.push([to, kept = std::vector(first, first + bytes)] {
      std::ranges::copy(kept, pointer_to(to));
    });
    return;
  }
  queue_.wait(idle);
  copier_.copy(pointer_to(to), from, bytes);
}

void HostDevice::download(void* to, Address from, uint64_t bytes, Ticket ready) {
  queue_.wait(ready);
  copier_.copy(to, pointer_to(from), bytes);
}

std::unique_ptr<Stopwatch> HostDevice::start_stopwatch() { return host::start_stopwatch(queue_); }

// Steps that own their operands and scalars.
class HostProgram::StepCopies {
 public:
  void assign(plan::Steps steps, std::span<const Arity> arities) {
    steps_.assign(steps.begin(), steps.end());
    adopt(operands_, &plan::Step::operands, arities, &Arity::operands);
    adopt(scalars_, &plan::Step::scalars, arities, &Arity::scalar_bytes);
  }

  plan::Steps steps() const { return steps_; }

 private:
  // What neighbouring steps point to usually lies side by side, and is then copied in one piece.
  template <class T>
  void adopt(std::vector<T>& copies, const T* plan::Step::* items, std::span<const Arity> arities,
             uint32_t Arity::* count) {
    size_t total = 0;
    for (const plan::Step& step : steps_) total += arities[step.kernel].*count;
    if (copies.size() < total) copies.resize(total);
    T* to = copies.data();
    const T* first = nullptr;
    const T* end = nullptr;
    for (plan::Step& step : steps_) {
      if (step.*items != end) {
        to = std::copy(first, end, to);
        first = step.*items;
      }
      end = step.*items + arities[step.kernel].*count;
      step.*items = to + (step.*items - first);
    }
    std::copy(first, end, to);
  }

  std::vector<plan::Step> steps_;
  std::vector<plan::Operand> operands_;
  std::vector<std::byte> scalars_;
};

HostProgram::HostProgram(Queue& queue, const plan::Launch& launch) : queue_(queue) {
  for (const auto& kernel : launch.kernels) {
    arities_.push_back({kernel->operand_count, kernel->scalar_bytes});
  }
}

HostProgram::~HostProgram() = default;

void HostProgram::run(plan::Steps steps, Order /*order*/) {
  if (queue_.is_idle() && is_brief(steps)) {
    const StandardFloats floats;
    execute(steps);
    return;
  }
  StepCopies& copies = copies_.lend(queue_);
  copies.assign(steps, arities_);
  queue_.push([this, &copies] {
    const StandardFloats floats;
    execute(copies.steps());
  });
}

uint64_t instance_cost(const ir::Kernel& kernel,
                       const std::function<uint64_t(const ir::Instr&)>& cost_of) {
  const uint64_t folding = kernel.reduction ? block_cost(kernel.reduction->combine, cost_of) : 0;
  return 1 + block_cost(kernel.body, cost_of) + folding;
}

}  // namespace freshet::backend::host
