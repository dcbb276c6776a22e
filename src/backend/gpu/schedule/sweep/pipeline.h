// Runs a sweep's kernel on the cells of one thread: once for a tile, or row by row for a strip.
#pragma once

#include <map>

#include "backend/gpu/schedule/instance.h"
#include "backend/gpu/schedule/sweep/schedule.h"
#include "backend/gpu/schedule/sweep/traffic.h"

namespace freshet::backend::gpu::schedule::sweep {

class Pipeline {
 public:
  // What the paths of one kernel have in common.
  struct Setting {
    ThreadFrame& frame;
    const Analysis& analysis;
    const Schedule& schedule;
    const Cover& cover;
    const Placement& placement;
  };

  Pipeline(const Setting& setting, bool is_interior);

  void run();

 private:
  // Copies single instructions for one cell, which has private arrays of its own.
  class Cell : public Instance {
   public:
    Cell(ThreadFrame& frame, const Analysis& analysis) : Instance(frame, analysis, {}) {}
    ir::Values run(const Entry& entry, const ir::Values& inputs, const InstanceSite& site);

   private:
    ir::Values rewrite(const ir::Instr& instr) override;

    std::map<uint32_t, uint32_t> arrays_;
  };

  // A value of the source at a spot.
  struct Key {
    uint32_t id;
    ir::Type type;
    Spot spot;

    auto operator<=>(const Key&) const = default;
    ir::Value value() const { return {id, type}; }
  };

  // The rows of a value in one column that the strip has at hand. Each row adds the newest.
  struct Window {
    int32_t oldest;
    int32_t newest;
  };

  bool is_decided(const Entry& entry, const Spot& spot) const;
  int32_t row_of(const Spot& spot) const;
  Key key_at(ir::Value value, Spot spot, int32_t row) const;
  int32_t lead(const Entry& entry) const;
  bool is_ghost(const Spot& spot) const { return patch_.holder_of(spot).first != Spot{}; }

  void find_windows();
  void note_use(ir::Value value, const Spot& spot);
  std::vector<Key> carried_keys(int32_t row) const;

  // A strip's state is its progress, the words in flight, and then its windows.
  void run_strip();
  void resume(const ir::Values& state);
  ir::Values run_trip(int32_t rows);
  ir::Values run_steady_rows(const ir::Values& state);
  ir::Values run_changing_rows(const ir::Values& state);
  ir::Values test_row(int32_t row);
  ir::Value all_equal(const ir::Values& a, const ir::Values& b);

  void run_row(int32_t row);
  void read(int32_t row);
  void write(int32_t row);
  ir::Values compute(const Entry& entry, const Spot& spot);
  ir::Value at(ir::Value value, const Spot& spot);
  void exchange_ghosts();

  ThreadFrame& frame_;
  const Schedule& schedule_;
  const Cover& cover_;
  Patch patch_;
  HaloExchange exchange_;
  Traffic traffic_;
  std::vector<Cell> cells_;
  std::map<Key, Window> windows_;  // by the key in row zero
  std::map<Key, ir::Value> values_;
  std::map<Key, ir::Value> fixed_;
  int32_t row_ = 0;  // of the current trip

  std::vector<const Entry*> row_tests_;  // if steady rows have a loop of their own
  int32_t furthest_lead_ = 0;            // of those
  ir::Values steady_answers_;            // while that loop is built
};

}  // namespace freshet::backend::gpu::schedule::sweep
