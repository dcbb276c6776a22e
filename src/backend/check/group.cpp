#include "backend/check/group.h"

namespace freshet::backend::check {
namespace {

using ir::Op;

constexpr uint32_t kWarpSize = 32;

const Code* next_meeting(std::span<const Instance> group) {
  const Code* barrier = nullptr;
  for (const Instance& instance : group) {
    if (instance.waits_at == nullptr) continue;
    if (instance.waits_at->op != Op::Barrier) return instance.waits_at;
    if (barrier == nullptr) barrier = instance.waits_at;
  }
  return barrier;
}

uint64_t received(std::span<const Instance> group, const Instance& instance, const Code& code) {
  const uint32_t warp = instance.member / kWarpSize * kWarpSize;
  const auto offer = [&](uint32_t lane) -> uint64_t {
    const uint32_t member = warp + lane % kWarpSize;
    const bool is_here = member < group.size() && group[member].waits_at == &code;
    return is_here ? group[member][code.args[0]] : 0;
  };
  if (code.op == Op::Shuffle) return offer(instance.member ^ instance[code.args[1]]);
  if (code.op == Op::ShuffleFrom) return offer(instance[code.args[1]]);
  uint64_t votes = 0;
  for (uint32_t lane = 0; lane < kWarpSize; lane++) votes |= offer(lane) << lane;
  return votes;
}

}  // namespace

const Code* meet(std::span<Instance> group) {
  const Code* const code = next_meeting(group);
  if (code == nullptr || code->op == Op::Barrier) return code;
  for (Instance& instance : group) {
    if (instance.waits_at == code)
      instance.registers[code->result] = received(group, instance, *code);
  }
  return code;
}

}  // namespace freshet::backend::check
