#include "backend/cpu/sweep/strands.h"

#include <map>
#include <numeric>
#include <set>

namespace freshet::backend::cpu {
namespace {

using ir::Op;

enum class Kind : uint8_t { Instruction, Stream, Array };
using Thing = std::pair<Kind, size_t>;

// All that an instruction makes or needs, but for values that are worked out anew.
std::set<Thing> things_of(const ir::Instr& instr, const ir::Kernel& sweep, const Depths& depths) {
  std::set<Thing> things;
  if (instr.op == Op::Read || instr.op == Op::Write) things.emplace(Kind::Stream, instr.slot);
  for (const uint32_t array : depths.arrays_of(instr)) things.emplace(Kind::Array, array);
  std::set<const ir::Instr*> seen;
  for (Strand pending = {&instr}; !pending.empty();) {
    const ir::Instr& next = *pending.back();
    pending.pop_back();
    if (!seen.insert(&next).second) continue;
    const bool is_repeated = depths.is_repeated(next);
    if (!is_repeated) things.emplace(Kind::Instruction, &next - sweep.body.instrs.data());
    if (!is_repeated && &next != &instr) continue;
    for (const ir::Value input : depths.inputs_of(next)) {
      pending.push_back(&depths.definition(input));
    }
  }
  return things;
}

}  // namespace

std::vector<Strand> strands_at(uint32_t depth, const ir::Kernel& sweep, const Depths& depths) {
  Strand all;
  for (const ir::Instr& instr : sweep.body.instrs) {
    if (depths.of(instr) == depth) all.push_back(&instr);
  }
  std::vector<size_t> parents(all.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](size_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  std::map<Thing, size_t> first_users;
  for (size_t i = 0; i < all.size(); i++) {
    for (const Thing& thing : things_of(*all[i], sweep, depths)) {
      const size_t other = root_of(first_users.emplace(thing, i).first->second);
      parents[root_of(i)] = other;
    }
  }

  std::vector<Strand> strands(all.size());
  for (size_t i = 0; i < all.size(); i++) strands[root_of(i)].push_back(all[i]);
  std::erase(strands, Strand{});
  return strands;
}

}  // namespace freshet::backend::cpu
