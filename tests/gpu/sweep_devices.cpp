#include "gpu/sweep_devices.h"

#include <algorithm>
#include <cstring>

#include "backend/gpu/schedule/sweep/cost.h"
#include "backend/gpu/schedule/sweep/threads.h"
#include "backend/survey.h"
#include "ir/evaluate.h"

namespace freshet::test {
namespace {

using namespace backend;
namespace schedule = backend::gpu::schedule;
namespace sweep = schedule::sweep;
using ir::Instr;
using ir::Op;
using Words = std::vector<uint64_t>;

constexpr uint64_t kRubbish = 0xdeadbeef;

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

sweep::Cover cover_of(const ir::Kernel& kernel, sweep::Blocking blocking, uint32_t rank) {
  return sweep::Cover::of(kernel, blocking, rank);
}

// Who has used a shared element between two barriers.
struct Visits {
  static constexpr uint32_t kSeveral = UINT32_MAX;

  uint32_t barriers = UINT32_MAX;  // before them
  uint32_t thread = 0;
  bool stored = false;

  void add(const Visits& visit) {
    if (visit.barriers != barriers) *this = visit;
    if (visit.thread != thread) thread = kSeveral;
    stored |= visit.stored;
    require(!stored || thread != kSeveral, "threads race on shared memory");
  }
};

// What the threads of one group share.
struct Group {
  const ir::Kernel& code;
  const std::vector<std::span<std::byte>>& buffers;
  const std::byte* arguments;
  uint64_t id;
  std::vector<Words> arrays;
  std::vector<std::vector<Visits>> visits;  // by array and element
  uint32_t barriers = 0;
};

class Thread {
 public:
  Thread(Group& group, uint32_t id)
      : values(group.code.value_count), group_(&group), id_(id), stack_{{&group.code.body}} {
    for (const ir::Array& array : group.code.arrays) {
      arrays_.emplace_back(array.space == ir::Space::Private ? array.length : 0, kRubbish);
    }
  }

  // Runs until it needs the others, or else to its end.
  const Instr* resume() {
    while (!stack_.empty()) {
      Place& place = stack_.back();
      if (place.next == place.block->instrs.size()) {
        end_block();
        continue;
      }
      const Instr& instr = place.block->instrs[place.next++];
      if (instr.op == Op::Shuffle || instr.op == Op::Barrier) return &instr;
      execute(instr);
    }
    return nullptr;
  }

  Words values;

 private:
  struct Place {
    const ir::Block* block;
    const Instr* owner = nullptr;
    size_t next = 0;
  };

  void assign(const ir::Values& to, std::span<const ir::Value> from) {
    Words copies;
    for (ir::Value value : from) copies.push_back(values[value.id]);
    for (size_t i = 0; i < to.size(); i++) values[to[i].id] = copies[i];
  }

  void end_block() {
    Place& place = stack_.back();
    if (place.owner != nullptr && place.owner->op == Op::Loop) {
      place.next = 0;
      return assign(place.block->params, place.block->yields);
    }
    if (place.owner != nullptr) assign(place.owner->results, place.block->yields);
    stack_.pop_back();
  }

  void access(const Instr& instr, uint64_t address) {
    const std::span<const ir::Value> words =
        instr.op == Op::Load ? instr.results : std::span(instr.args).subspan(1);
    const std::span<std::byte> buffer = group_->buffers[instr.slot];
    const size_t size = size_of(words[0].type);
    require(address + words.size() * size <= buffer.size(), "an access leaves its operand");
    std::byte* at = &buffer[address];
    require(reinterpret_cast<uintptr_t>(at) % (words.size() * size) == 0, "misaligned access");
    for (ir::Value word : words) {
      if (instr.op == Op::Load) {
        std::memcpy(&values[word.id], at, size);
      } else {
        std::memcpy(at, &values[word.id], size);
      }
      at += size;
    }
  }

  uint64_t& element(const Instr& instr, uint64_t index) {
    if (!arrays_[instr.slot].empty()) return arrays_[instr.slot].at(index);
    group_->visits[instr.slot].at(index).add({group_->barriers, id_, instr.op == Op::ArrayStore});
    return group_->arrays[instr.slot][index];
  }

  uint64_t argument(const Instr& instr) const {
    const ir::Field field = group_->code.params[instr.slot].layout.fields[instr.field];
    uint64_t bits = 0;
    std::memcpy(&bits, group_->arguments + field.offset, size_of(field.type));
    return bits;
  }

  void execute(const Instr& instr) {
    const ir::Value* args = instr.args.data();
    const size_t count = instr.args.size();
    uint64_t* const held = values.data();
    const uint64_t a = count > 0 ? held[args[0].id] : 0;
    const uint64_t b = count > 1 ? held[args[1].id] : 0;
    uint64_t result = 0;
    switch (instr.op) {
      case Op::If: return stack_.push_back({&instr.blocks[a != 0 ? 0 : 1], &instr});
      case Op::Loop:
        stack_.push_back({instr.blocks.data(), &instr});
        return assign(instr.blocks[0].params, instr.args);
      case Op::Exit:
        if (a == 0) return;
        assign(stack_.back().owner->results, std::span(instr.args).subspan(1));
        return stack_.pop_back();
      case Op::Load:
      case Op::Store: return access(instr, a);
      case Op::ArrayStore: element(instr, a) = b; return;
      case Op::ArrayLoad: result = element(instr, a); break;
      case Op::Const: result = instr.bits; break;
      case Op::Scalar: result = argument(instr); break;
      case Op::ThreadId: result = id_; break;
      case Op::GroupId: result = group_->id; break;
      default:
        result = ir::evaluate(instr.op, instr.result().type, args[0].type, a, b,
                              count > 2 ? held[args[2].id] : 0);
    }
    held[instr.result().id] = result;
  }

  Group* group_;
  uint32_t id_;
  std::vector<Place> stack_;
  std::vector<Words> arrays_;
};

// Returns the barrier that it has reached, if any.
const Instr* run_warp(std::span<Thread> warp) {
  for (;;) {
    const Instr* stop = warp[0].resume();
    for (Thread& thread : warp.subspan(1)) require(thread.resume() == stop, "a warp diverges");
    if (stop == nullptr || stop->op == Op::Barrier) return stop;
    for (size_t lane = 0; lane < warp.size(); lane++) {
      const uint64_t other = lane ^ warp[lane].values[stop->args[1].id];
      require(other < warp.size(), "a shuffle leaves its warp");
      warp[lane].values[stop->result().id] = warp[other].values[stop->args[0].id];
    }
  }
}

void run_group(Group group, uint32_t size, const schedule::Limits& limits) {
  size_t shared_bytes = 0;
  for (const ir::Array& array : group.code.arrays) {
    group.arrays.push_back(array.contents);
    group.arrays.back().resize(array.length, kRubbish);
    group.visits.emplace_back(array.length);
    if (array.space == ir::Space::Shared) shared_bytes += array.length * size_of(array.type);
  }
  require(shared_bytes <= limits.shared_bytes, "too much shared memory");
  std::vector<Thread> threads;
  for (uint32_t id = 0; id < size; id++) threads.emplace_back(group, id);
  const uint32_t width = std::max(limits.shuffle_width, 1U);
  const auto run = [&](uint32_t first) {
    return run_warp(std::span(threads).subspan(first, std::min(width, size - first)));
  };
  const Instr* barrier = nullptr;
  do {
    group.barriers++;
    barrier = run(0);
    for (uint32_t first = width; first < size; first += width) {
      require(run(first) == barrier, "a group diverges");
    }
  } while (barrier != nullptr);
}

class Simulation final : public Program {
 public:
  Simulation(const ir::Kernel& kernel, const plan::Variant& variant, const schedule::Limits& limits,
             uint32_t bands)
      : kernel_(kernel),
        threads_(sweep::threads_of(kernel, variant, limits)),
        cover_(cover_of(kernel, sweep::Blocking::of(variant), variant.rank)),
        limits_(limits),
        bands_(bands) {}

  void run(plan::Steps steps, Order /*order*/) override {
    const plan::Step& step = steps.front();
    std::vector<std::span<std::byte>> buffers;
    for (const schedule::Binding& binding : threads_.bindings) {
      const plan::Operand& operand = step.operands[binding.operand];
      uint64_t reach = 1;
      for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
        reach += (operand.shape.extents[axis] - 1) * operand.stride(axis);
      }
      buffers.emplace_back(operand.first.buffer->host + operand.first.offset,
                           reach * kernel_.params[binding.operand].layout.size);
    }
    const schedule::Geometry geometry = cover_.blocking.streams()
                                            ? cover_.in_bands(step.space, bands_)
                                            : cover_.geometry(step.space, 1);
    std::vector<std::byte> arguments(threads_.argument_layout().size);
    pack(threads_.arguments, step, geometry, arguments.data());
    for (uint64_t id = 0; id < geometry.groups; id++) {
      run_group({threads_.code, buffers, arguments.data(), id}, threads_.group_size, limits_);
    }
  }

 private:
  const ir::Kernel& kernel_;
  schedule::ThreadKernel threads_;
  sweep::Cover cover_;
  schedule::Limits limits_;
  uint32_t bands_;
};

class Blocked : public Device {
 public:
  Blocked(Device& real, sweep::Blocking blocking) : real_(real), blocking_(blocking) {}

  plan::Variant choose(const plan::Launch& launch, plan::Steps steps) const override {
    const plan::Shape& space = steps[0].space;
    sweep::Cover cover = cover_of(*launch.kernels[0], blocking_, space.rank);
    require(cover.is_viable(), "the halo fills the group");
    cover.blocking.whole = cover.divides(space);
    return variant_of(*launch.kernels[0], steps[0], cover);
  }
  std::unique_ptr<Program> build(const plan::Launch& launch, const plan::Variant& variant,
                                 Effort effort) override {
    return real_.build(launch, variant, effort);
  }

  Traits traits() const override { return real_.traits(); }
  std::unique_ptr<Buffer> allocate(uint64_t bytes, Place place) override {
    return real_.allocate(bytes, place);
  }
  void zero(Address to, uint64_t bytes) override { real_.zero(to, bytes); }
  void copy(const Rows& rows) override { real_.copy(rows); }
  void copy_together(std::span<const Piece> pieces) override { real_.copy_together(pieces); }
  void upload(Address to, const void* from, uint64_t bytes, Ticket idle) override {
    real_.upload(to, from, bytes, idle);
    real_.wait(real_.submit());
  }
  void download(void* to, Address from, uint64_t bytes, Ticket ready) override {
    real_.download(to, from, bytes, ready);
  }
  Ticket submit() override { return real_.submit(); }
  bool has_reached(Ticket ticket) override { return real_.has_reached(ticket); }
  void wait(Ticket ticket) override { real_.wait(ticket); }

 private:
  Device& real_;
  sweep::Blocking blocking_;
};

class Simulator final : public Blocked {
 public:
  Simulator(std::unique_ptr<Device> host, sweep::Blocking blocking, const schedule::Limits& limits,
            uint32_t bands)
      : Blocked(*host, blocking), host_(std::move(host)), limits_(limits), bands_(bands) {}

  std::unique_ptr<Program> build(const plan::Launch& launch, const plan::Variant& variant,
                                 Effort /*effort*/) override {
    return std::make_unique<Simulation>(*launch.kernels[0], variant, limits_, bands_);
  }

 private:
  std::unique_ptr<Device> host_;
  schedule::Limits limits_;
  uint32_t bands_;
};

}  // namespace

std::unique_ptr<Device> with_blocking(Device& device, sweep::Blocking blocking) {
  return std::make_unique<Blocked>(device, blocking);
}

std::unique_ptr<Device> simulated(sweep::Blocking blocking, const schedule::Limits& limits,
                                  uint32_t bands) {
  return std::make_unique<Simulator>(survey_check().devices.front().open(), blocking, limits,
                                     bands);
}

}  // namespace freshet::test
