// Runs one device's calls on all ranks.
//
// Calls wait in a window, which ends only where the program says so: after so many calls, at a wait
// for one of its results, and after a call that must not be delayed. So it is the same on every
// rank. It is split, and this rank's calls go to the device's queue, which plans and flushes them
// by its own lights and clock.
//
// The engine's lock is held throughout. A failure of the device ends the job.
#pragma once

#include <unordered_map>

#include "runtime/execute/window.h"
#include "runtime/ranks/exchanger.h"

namespace freshet::runtime {

class Distributor {
 public:
  Distributor(World& world, split::TreeKind trees, backend::Device& device, Timeline& timeline,
              Store& store, Queue& queue, Ledger& ledger);

  World& world() { return world_; }
  [[noreturn]] void end_job(std::string_view reason) const;

  void note_recorded();
  void run_window();

  // Makes the value, if the window owes it. Returns what this rank has of it: itself, its part, or
  // a value of no bytes.
  Value& at_hand(Value& value);
  // From now on every rank has all of it, in the value itself.
  void make_whole(Value& value);

  // The elements of a large value that each rank has for its own.
  split::Range own_elements(const plan::Shape& shape, uint32_t rank) const;
  // For a new value that the host is about to fill. Returns the value to fill in its place, from
  // this element on. Unless the host has all elements, those are this rank's own.
  struct Share {
    Value& value;
    uint64_t first;
  };
  bool is_large(const plan::Shape& shape, uint32_t element_bytes) const {
    return splitter_.team().is_large(shape, element_bytes);
  }
  Share share_of_new(Value& value, bool host_has_all);
  // After either kind of value has been filled from all of its elements. If the ranks gave
  // different ones, then this differs, or else the first call that reads them.
  void note_contents(Value& value, const std::byte* elements, bool are_structs);
  // Of a value that is at hand, and has them here.
  void download(Value& value, split::Range elements, std::byte* to);
  // The same for all of one that is split.
  void download(Value& value, std::byte* to);

 private:
  template <class Work>
  void or_end_job(Work&& work);
  void note_calls();
  void note_call(const graph::Node& node);
  void note_arguments(const graph::Node& node, std::span<const ir::Param> params, Hash& details);
  void pass_on_byte_hashes(const graph::Node& node);
  split::RankGraph split_window();
  void hand_out_parts(const split::RankGraph& graph, std::span<const split::Array> arrays);
  void run(const split::RankGraph& graph);
  void record(const split::RankGraph& graph, const graph::Node& node);
  void note_detours(std::span<const split::Detour> detours);
  void note_detour(const Value& value, const std::string& name, std::string_view why);
  void check_last_call(const graph::Routine& routine, std::span<Value* const> outputs);

  World& world_;
  backend::Device& device_;
  Timeline& timeline_;
  Store& store_;
  Queue& queue_;
  Ledger& ledger_;
  split::Splitter splitter_;
  Exchanger exchanger_;

  std::unordered_map<uint32_t, uint64_t> code_hashes_;  // by routine
  Window window_;
  size_t noted_ = 0;           // of its calls
  uint64_t filled_bytes_ = 0;  // since it began, which it may be keeping alive
  std::vector<Value*> locals_;
  std::vector<bool> must_run_;  // by local: a Timer counts its call, though nobody sees the result
  Value nothing_;
};

// Whether other ranks have some of it.
inline bool is_split(const Value& value) {
  return value.spread != nullptr && !value.spread->holding.is_whole;
}

}  // namespace freshet::runtime
