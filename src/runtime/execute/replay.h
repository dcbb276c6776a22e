// A loop over many small streams makes the same calls on the same values in each turn, and leaves
// every value where it was. Such a graph is kept as a *script*, with its launches on tape. When its
// first call comes again, the recorder only checks each call against the script, which spares
// building, keying and binding a graph.
//
// The values of the calls so far are numbered and held as in any graph. So nothing but the queue
// knows of a replay, and the queue can turn it into an ordinary graph at any point.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/execute/tape.h"
#include "runtime/memory/value.h"

namespace freshet::runtime {

// What a script expects of one operand.
struct Cue {
  Value* value = nullptr;
  // The argument that was last found to be the whole stream of that value.
  const void* view = nullptr;
  uint32_t tenure = 0;
  uint16_t element_type = 0;
  bool is_first : 1 = false;  // use of the value
  bool writes : 1 = false;
  bool is_on_host : 1 = false;  // alone
};

struct Script {
  // So many cues follow the last, for fetching ahead by enough to hide a miss.
  static constexpr size_t kSpareCues = 24;

  std::vector<const graph::Routine*> routines;  // by call, and then null
  std::vector<Cue> cues;                        // by use
  graph::Graph graph;                           // its scalars are the tape's
  Tape tape;
  uint64_t bytes_stored = 0;
  bool was_full = false;
  bool was_planned = false;
};

class Replay {
 public:
  // Where the next call stands in the script.
  struct Cursor {
    const graph::Routine* const* routine = nullptr;
    Cue* cue = nullptr;
    uint64_t* scalars = nullptr;
    uint32_t number = 0;  // of the next new value
  };

  explicit Replay(Store& store) : store_(store) {}

  bool has_scripts() const { return calls_ > 0; }
  // Of the script whose first call writes this value, if there is one.
  bool begin(const Value* first_result);
  bool is_under_way() const { return script_ != nullptr; }
  const Script& script() const { return *script_; }
  Cursor& cursor() { return cursor_; }
  size_t calls_made() const { return cursor_.routine - script_->routines.data(); }
  bool is_complete() const { return *cursor_.routine == nullptr; }
  // Whether every value is still where the tape has it, and named by its stream.
  bool is_intact() const { return store_.tenures_ended() == tenures_ended_; }
  // A script that the program has left is dropped, and is slower to be made again.
  void end(bool has_diverged);

  // Around the running of an ordinary graph. Returns a tape if the graph seems to recur.
  Tape* before_run(const graph::Graph& graph, std::span<Value* const> values);
  void after_run(const graph::Graph& graph, std::span<Value* const> values, uint64_t bytes_stored,
                 bool was_full, bool was_planned);

  void forget();

 private:
  // What is known of the graphs that begin alike.
  struct Entry {
    std::unique_ptr<Script> script;
    uint64_t hash = 0;
    uint32_t sightings = 0;  // in a row
    uint32_t patience = 1;   // how many it takes
  };

  void drop(Entry& entry);
  void drop_stale_scripts();

  Store& store_;
  std::unordered_map<const Value*, Entry> entries_;  // by their first result
  size_t calls_ = 0;                                 // in all the scripts
  uint64_t swept_at_ = 0;

  Entry* entry_ = nullptr;  // being replayed or taped
  Script* script_ = nullptr;
  std::unique_ptr<Script> draft_;
  Cursor cursor_;
  uint64_t tenures_ended_ = 0;
};

}  // namespace freshet::runtime
