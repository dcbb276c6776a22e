// A trip of a kernel with Neighbours. A lane computes each value at each spot where its own
// instances need it, once, and asks no other lane for anything. So no thread is spent on a halo,
// and tiles lie where the tree wants them.
//
//   p = beta * old + r               loads old and r at 6 x 6 spots, and computes p there
//   write p                    ->    stores 4 x 4
//   yield p * laplacian(p)           folds 4 x 4
//
// Where the halo's values are costly, its last rows are kept for the next trip, as a window.
#include <algorithm>
#include <set>

#include "backend/gpu/schedule/total/spots.h"
#include "backend/gpu/schedule/total/trip.h"
#include "ir/analysis/halo.h"
#include "ir/analysis/rare_reads.h"

namespace freshet::backend::gpu::schedule::total {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;
using ir::Values;
using Node = ir::HaloAnalysis::Node;

constexpr uint32_t kWindowCost = 16;  // of an instance of the halo
constexpr int32_t kWindowRows = 4;    // shorter trips would load too many rows twice

// Copies single instructions, in any order.
class NodeCopier : public Instance {
 public:
  NodeCopier(ThreadFrame& frame, const Analysis& analysis) : Instance(frame, analysis, {}) {}

  Values run(const Node& node, const Values& inputs, const InstanceSite& site) {
    move_to(site);
    bind(node.inputs, inputs);
    return rewrite(*node.instr);
  }

 private:
  Values rewrite(const Instr& instr) override {
    if (instr.op != Op::Gather) return Instance::rewrite(instr);
    const Run element = indexed_element(instr);
    std::vector<bool> wanted(element.layout->fields.size());
    wanted[instr.field] = true;
    return {load(builder(), element, wanted).front()[instr.field]};
  }
};

class StencilTrip final : public Trip {
 public:
  StencilTrip(ThreadFrame& frame, Tree& tree, const Tiles& tiles)
      : frame_(frame),
        source_(frame.source()),
        tree_(tree),
        tiles_(tiles),
        analysis_(frame),
        halos_(source_),
        rare_(ir::rare_reads(source_)),
        spots_(frame, tiles),
        copier_(frame, analysis_),
        rows_(static_cast<int32_t>(tiles.runs / tiles.runs_across())) {
    for (const Node& node : halos_.nodes()) {
      Origin origin{node.instr->op == Op::Read, node.instr->op == Op::Neighbour};
      for (const Value input : node.inputs) {
        origin.has_data |= origin_of(input).has_data;
        origin.looks |= origin_of(input).looks;
      }
      origins_.push_back(origin);
    }
  }

  Values first_window(const Coordinates& first) override {
    spots_.move_to(first);
    for (const Node& node : halos_.nodes()) {
      for (const Value result : node.instr->results) {
        if (is_uniform(result)) at(result, {});
      }
    }
    uniform_ = values_;
    if (wants_window()) choose_window(first);
    return with_loads_first(first, uniform_, [&] { return window_at(0); });
  }

  std::vector<Values> run(const Coordinates& first, Values& window) override {
    Known known;
    for (const Key& key : window_) known.emplace(key, window[known.size()]);
    known.insert(uniform_.begin(), uniform_.end());
    std::vector<Values> partials;
    window = with_loads_first(first, known, [&] {
      partials = run_instances();
      return window_at(rows_);
    });
    return partials;
  }

 private:
  // A value of the source at a spot.
  struct Key {
    uint32_t id;
    ir::Type type;
    Spot spot;

    auto operator<=>(const Key&) const = default;
    Value value() const { return {id, type}; }
    Key below(int32_t rows) const { return {id, type, {spot[0], spot[1] + rows, spot[2]}}; }
  };
  using Known = std::map<Key, Value>;

  // What a node's results are made from.
  struct Origin {
    bool has_data;
    bool looks;
  };

  const Node& node_of(Value value) const { return halos_.nodes()[halos_.origin(value)]; }
  Origin origin_of(Value value) const { return origins_[halos_.origin(value)]; }

  bool is_uniform(Value value) const {
    return analysis_.uniformity.is_uniform(value) && !origin_of(value).has_data &&
           !origin_of(value).looks;
  }

  bool wants_window() const {
    uint32_t cost = 0;
    for (const Node& node : halos_.nodes()) {
      if (node.halo.span(1) == 0 || node.instr->op == Op::Read ||
          std::ranges::all_of(node.instr->results, [&](Value each) { return is_uniform(each); }))
        continue;
      cost += node.instr->blocks.empty() ? info(node.instr->op).cost : kWindowCost;
    }
    return !tiles_.is_line && (cost >= kWindowCost || rows_ < kWindowRows);
  }

  // Builds code only to see what it asks for.
  void rehearse(const Coordinates& first, const Known& known, const std::function<void()>& build) {
    ir::Block discarded;
    frame_.inside(discarded, [&] {
      spots_.move_to(first);
      values_ = known;
      is_rehearsal_ = true;
      build();
      is_rehearsal_ = false;
    });
  }

  // Of what a trip needs and the one before has computed, as little as spares all the rest.
  void choose_window(const Coordinates& first) {
    rehearse(first, uniform_, [&] { run_instances(); });
    for (const auto& [key, value] : values_) {
      if (origin_of(key.value()).has_data && values_.contains(key.below(rows_)))
        offered_.insert(key);
    }
    rehearse(first, uniform_, [&] {
      run_instances();
      for (size_t size = 0; size < window_.size();) {
        size = window_.size();
        window_at(rows_);
      }
    });
    offered_.clear();
  }

  Values window_at(int32_t rows) {
    Values window;
    for (const Key& key : std::set(window_))
      window.push_back(at(key.value(), key.below(rows).spot));
    return window;
  }

  Values with_loads_first(const Coordinates& first, const Known& known,
                          const std::function<Values()>& build) {
    rehearse(first, known, build);
    std::map<std::pair<Spot, uint32_t>, std::vector<Key>> runs;  // by row, then by parameter
    for (const auto& [key, value] : values_) {
      const Instr& instr = *node_of(key.value()).instr;
      if (instr.op != Op::Read || known.contains(key)) continue;
      runs[{{key.spot[1], key.spot[2], key.spot[0] & -spots_.grain()}, instr.slot}].push_back(key);
    }
    spots_.move_to(first);
    values_ = known;
    for (const bool is_rare : {false, true}) {
      for (const auto& [place, keys] : runs) {
        if (rare_[place.second].has_value() == is_rare) read(place.second, keys);
      }
    }
    return build();
  }

  // The keys lie in one run.
  void read(uint32_t param, const std::vector<Key>& keys) {
    Spot start = keys.front().spot;
    const bool is_one = std::ranges::count(keys, start, &Key::spot) == std::ssize(keys);
    if (!is_one) start[0] &= -spots_.grain();
    const Run run = frame_.run_at(param, spots_.site(start), is_one ? 1 : spots_.grain());
    const auto field_of = [&](const Key& key) { return node_of(key.value()).instr->field; };
    const auto load_all = [&] {
      std::vector<bool> wanted(run.layout->fields.size());
      for (const Key& key : keys) wanted[field_of(key)] = true;
      const std::vector<Values> elements = load(frame_, run, wanted);
      Values fields;
      for (const Key& key : keys) fields.push_back(elements[key.spot[0] - start[0]][field_of(key)]);
      return fields;
    };
    Values fields;
    if (const std::optional<ir::PositionTest>& choice = rare_[param]) {
      Value is_wanted = frame_.boolean(false);
      for (const Key& key : keys) {
        const Value holds = at(choice->condition, key.spot);
        is_wanted = frame_.apply(
            Op::Or, {is_wanted, choice->outcome ? holds : frame_.apply(Op::Not, {holds})});
        fields.push_back(frame_.constant(key.type, 0));
      }
      fields = frame_.branch(is_wanted, load_all, [&] { return fields; });
    } else {
      fields = load_all();
    }
    for (size_t i = 0; i < keys.size(); i++) values_[keys[i]] = fields[i];
  }

  std::vector<Values> run_instances() {
    const auto length = static_cast<int32_t>(tiles_.run_length);
    const auto across = static_cast<int32_t>(tiles_.is_line ? tiles_.runs : tiles_.runs_across());
    std::vector<Values> partials;
    for (int32_t run = 0; run < static_cast<int32_t>(tiles_.runs); run++) {
      const int32_t x = run % across * static_cast<int32_t>(tiles_.lanes) * length;
      std::vector<Values> pieces;
      for (int32_t done = 0; done < length; done += spots_.grain()) {
        pieces.push_back(run_piece({x + done, run / across, 0}));
      }
      partials.push_back(tree_.pairwise(std::move(pieces)));
    }
    return partials;
  }

  // Its instances are all in the space, or none is.
  Values run_piece(const Spot& start) {
    std::map<uint32_t, std::vector<Values>> written;  // by parameter
    std::vector<Values> partials;
    for (Spot spot = start; spot[0] < start[0] + spots_.grain(); spot[0]++) {
      for (const Instr& instr : source_.body.instrs) {
        if (instr.op != Op::Write) continue;
        std::vector<Values>& elements = written[instr.slot];
        elements.resize(spots_.grain(), Values(source_.params[instr.slot].layout.fields.size()));
        elements[spot[0] - start[0]][instr.field] = at(instr.args[0], spot);
      }
      Values element;
      for (const Value field : source_.body.yields) element.push_back(at(field, spot));
      partials.push_back(tree_.of_element(std::move(element)));
    }
    const Value exists = spots_.exists(start);
    for (const auto& [param, elements] : written) {
      const Run run = frame_.run_at(param, spots_.site(start), spots_.grain());
      frame_.when(exists, [&] { store(frame_, run, elements); });
    }
    return tree_.only_if(exists, tree_.pairwise(std::move(partials)));
  }

  Value at(Value value, const Spot& spot) {
    const Key key{value.id, value.type, is_uniform(value) ? Spot{} : spot};
    if (const auto found = values_.find(key); found != values_.end()) return found->second;
    const Node& node = node_of(value);
    const Instr& instr = *node.instr;
    if (offered_.contains(key)) window_.insert(key);
    if (is_rehearsal_ && (instr.op == Op::Read || offered_.contains(key))) {
      return values_[key] = frame_.constant(value.type, 0);
    }
    if (instr.op == Op::Neighbour) {
      const Value seen = instr.args[0];
      const auto fetch = [&](const Spot& there) { return at(seen, there); };
      const Value result = spots_.look(spot, ir::Offset::of(instr), !origin_of(seen).looks, fetch);
      return values_[key] = result;
    }
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(at(input, spot));
    const bool needs_site = instr.args.empty() || !instr.blocks.empty();
    const Values results =
        copier_.run(node, inputs, needs_site ? spots_.site(spot) : InstanceSite{});
    for (size_t i = 0; i < results.size(); i++) {
      values_.try_emplace({instr.results[i].id, instr.results[i].type, spot}, results[i]);
    }
    return values_.at(key);
  }

  ThreadFrame& frame_;
  const ir::Kernel& source_;
  Tree& tree_;
  const Tiles& tiles_;
  Analysis analysis_;
  ir::HaloAnalysis halos_;
  std::vector<std::optional<ir::PositionTest>> rare_;  // by parameter
  std::vector<Origin> origins_;                        // by node
  Spots spots_;
  NodeCopier copier_;
  int32_t rows_;  // of a trip

  Known uniform_;  // all at the first spot
  std::set<Key> window_;
  std::set<Key> offered_;  // while the window is chosen: what it could hold
  Known values_;
  bool is_rehearsal_ = false;
};

}  // namespace

bool suits_stencil_trip(const ThreadFrame& frame, const Tiles& tiles) {
  if (looks_around(frame.source())) return true;
  bool suits = !tiles.is_line && frame.variant().narrow && tiles.runs >= tiles.runs_across();
  ir::walk(frame.source().body, [&](const Instr& instr) {
    suits &= instr.op == Op::Write || instr.op == Op::If ||
             (is_pure(instr.op) && instr.op != Op::Gather);
  });
  return suits;
}

std::unique_ptr<Trip> stencil_trip(ThreadFrame& frame, Tree& tree, const Tiles& tiles) {
  return std::make_unique<StencilTrip>(frame, tree, tiles);
}

}  // namespace freshet::backend::gpu::schedule::total
