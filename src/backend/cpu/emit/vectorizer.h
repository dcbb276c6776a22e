// Turns the code of one instance into the code of a gang.
//
// Control flow on which the lanes agree stays as it is. Where they may not, every path runs under
// a mask of the lanes that take it, and is skipped if that is empty. The lanes of a kernel with a
// group size are that group, and are all active.
#pragma once

#include <deque>
#include <map>

#include "backend/cpu/emit/arrays.h"
#include "backend/cpu/emit/guards.h"
#include "backend/cpu/emit/stretches.h"
#include "backend/cpu/emit/tables.h"
#include "ir/analysis/bounds.h"
#include "ir/analysis/strides.h"
#include "ir/analysis/updates.h"
#include "ir/uniformity.h"

namespace freshet::backend::cpu {

enum class Zone : uint8_t { Anywhere, Interior };

class Vectorizer {
 public:
  // With a height, the kernel is one that ir::jam_rows made.
  Vectorizer(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
             const Blueprint& blueprint, uint32_t height = 1);

  // How many of the columns from this one on start a gang in the row's interior, where all lanes
  // are active, gathers that follow x neither clamp nor wrap, and tests of x keep their answers. An
  // i64; nothing if there is no gain.
  std::optional<Reg> emit_probe(const Reg& column, const Reg& row);
  // Runs the body for the gang at this place in the tile (both are i64), stores its outputs, and
  // returns its yields. An interior is the one that the latest probe found.
  std::vector<Reg> emit_body(const Reg& column, const Reg& row, Zone zone);
  // The same outside any tile, for a body that uses no position. Its streams have their elements at
  // these places, by slot.
  void emit_body_at(std::map<uint32_t, Reg> elements);
  // The fields of two partial results, folded.
  std::vector<Reg> emit_combine(const std::vector<Reg>& earlier, const std::vector<Reg>& later);

  // Where a stream has the element of the current gang's first lane.
  Reg stream_elements(uint32_t slot) const;

 private:
  struct OpenLoop {
    std::vector<Variable> results;
    std::optional<Variable> running;  // a mask, if lanes may leave at different times
    Label end;
  };
  struct KnownSelection {
    uint32_t slot;
    ir::Values indices;
    Selection selection;
  };

  void prefetch_streams() const;
  void emit_instances();
  void emit_block(const ir::Block& block, Reg mask, const OpenLoop* loop = nullptr);
  void emit_if(const ir::Instr& instr, const Reg& mask);
  void emit_loop(const ir::Instr& instr, const Reg& mask);
  // Returns the mask of the lanes that stay.
  Reg emit_exit(const ir::Instr& instr, const Reg& mask, const OpenLoop& loop);
  // Takes all the leading instructions that scatter to one element, and returns their number.
  size_t emit_scatters(std::span<const ir::Instr> instrs, const Reg& mask);
  void emit_update(const ir::Instr& instr, const Reg& mask);
  Lanes emit_value(const ir::Instr& instr, const Reg& mask);
  Selection select(uint32_t slot, const ir::Values& indices) const;
  Lanes emit_position(uint32_t axis) const;
  Reg load_neighbour(const ir::Instr& instr) const;
  void begin_gather(const ir::Instr& instr);
  void finish_gathers(const ir::Instr* user);
  void emit_copy(const Copy& copy, const Reg& mask) const;
  Cells cells_of(const ir::Instr& access) const;
  void store_output(uint32_t slot, const ir::Values& written);

  // The gang is then one instance, whose values are all scalars.
  bool runs_singly() const { return blueprint_.rows == WalkedRows::Ragged; }
  void define(ir::Value value, Lanes lanes);
  const Reg& reg(ir::Value value) const { return values_[value.id].value; }
  std::vector<Reg> regs(const ir::Values& values) const;
  Lanes lanes_of(ir::Value value) const;
  std::vector<Lanes> lanes_of(const ir::Values& values) const;
  std::vector<Variable> variables_for(const ir::Values& values) const;
  void bind(const ir::Values& values, const std::vector<Variable>& variables);

  const Gang& gang_;
  Assembler& code_;
  const TileReader& tile_;
  const ir::Kernel& kernel_;
  const Blueprint& blueprint_;
  uint32_t params_per_row_;
  ir::Uniformity uniformity_;
  ir::Bounds bounds_;
  ir::Strides strides_;  // along x
  ir::Updates updates_;
  std::vector<const ir::Instr*> definitions_;
  Arrays arrays_;
  Stretches stretches_;
  Copies copies_;
  Guards guards_;

  Reg column_;
  Reg row_;
  Reg active_;
  std::map<uint32_t, Reg> given_elements_;
  Zone zone_ = Zone::Anywhere;
  // For each gather that needs no test in the interior: its first lane's index, less the column.
  std::map<const ir::Instr*, Reg> interior_shifts_;
  std::map<const ir::Instr*, Reg> interior_answers_;  // of tests
  std::vector<Lanes> values_;
  std::deque<KnownSelection> selections_;  // those of the gathers that dominate the current point
  std::vector<std::pair<const ir::Instr*, const Selection*>> begun_gathers_;
  std::map<uint32_t, ir::Values> written_;  // by slot and field
};

}  // namespace freshet::backend::cpu
