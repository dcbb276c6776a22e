// Whether a step is better run by resident groups (residence.h), and by how many of what size.
#pragma once

#include <optional>

#include "backend/gpu/schedule/geometry.h"
#include "backend/gpu/schedule/resident/residence.h"
#include "backend/gpu/schedule/resident/tables.h"
#include "ir/analysis/tallies.h"

namespace freshet::backend::gpu::schedule::resident {

// What is worked out once for each kernel.
class Study {
 public:
  Study() = default;
  explicit Study(const ir::Kernel& kernel);

  std::optional<Variant> choose(const Step& step, const Limits& limits) const;
  Geometry geometry(const Step& step, const Residence& residence, const Limits& limits) const;

  // With its rows hoisted.
  const ir::Kernel& kernel() const { return kernel_; }
  const std::vector<ir::Tally>& tallies() const { return tallies_; }
  const std::vector<Table>& tables() const { return tables_; }
  // Whether a thread's instances share their loops.
  bool jams(const Variant& variant) const { return held_words_ != 0 && variant.rank <= 2; }
  // How many of them are neighbours, whose elements move together.
  uint32_t run_length(const Variant& variant) const;

 private:
  bool is_light() const;
  void place_tables(const Step& step, const Limits& limits, Residence& residence) const;
  void find_rooms(const Step& step, const Limits& limits, Residence& residence) const;
  uint64_t bytes_on_chip(const Residence& residence) const;
  uint32_t instances_in_flight(const Variant& variant) const;
  uint32_t group_size(uint32_t instances, uint64_t bytes) const;

  ir::Kernel kernel_;
  Profile profile_;
  std::vector<ir::Tally> tallies_;
  std::vector<Table> tables_;
  uint32_t held_words_ = 0;  // by an instance, through a loop that its neighbours can share
  uint32_t size_ = 0;        // in instructions
};

}  // namespace freshet::backend::gpu::schedule::resident
