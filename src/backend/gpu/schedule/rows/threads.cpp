#include "backend/gpu/schedule/rows/threads.h"

#include <algorithm>
#include <map>
#include <utility>

#include "backend/gpu/schedule/instance.h"
#include "backend/gpu/schedule/rows/lanes.h"

namespace freshet::backend::gpu::schedule::rows {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kSectorBytes = 32;
constexpr uint32_t kLineBytes = 128;
constexpr uint32_t kBankBits = 5;

// An instance that is copied a slice at a time.
class Element : public Instance {
 public:
  Element(ThreadFrame& frame, const Analysis& analysis, const InstanceSite& site)
      : Instance(frame, analysis, site) {}

  using Instance::bind;
  void copy_slice(const ir::Slice& slice) {
    for (const Instr* instr : slice) bind(instr->results, rewrite(*instr));
  }

 protected:
  // Gathers that would be made together may lie in different slices.
  Values rewrite(const Instr& instr) override {
    if (instr.op != Op::Gather) return Instance::rewrite(instr);
    const Run element = indexed_element(instr);
    std::vector<bool> wanted(element.layout->fields.size());
    wanted[instr.field] = true;
    return {load(builder(), element, wanted).front()[instr.field]};
  }
};

// One of a lane's elements.
struct Place {
  Value number;  // among the lane's; U32
  Value index;   // in the row, and in range
  Value exists;  // no value if it is certain to
};

class RowThreads {
 public:
  RowThreads(ThreadFrame& frame, const Layout& layout)
      : frame_(frame),
        kernel_(frame.source()),
        layout_(layout),
        analysis_(frame),
        phases_(kernel_, ir::Holding::Reads),
        words_(phases_),
        lanes_(frame, layout),
        rows_param_(kernel_.params.size() - 1),
        length_(layout.full
                    ? frame.index(int64_t{layout.elements()} * layout.lanes() * layout.parts())
                    : frame.figure_value(&Geometry::block_length)),
        lane_(frame.convert(frame.index_type(), lanes_.lane())),
        first_row_(frame.with(Op::Mul, frame.group(frame.index_type()), lanes_.rows_in_group())) {
    const Value wanted = frame.add(first_row_, frame.convert(frame.index_type(), lanes_.row()));
    const Value rows = frame.figure_value(&Geometry::targets);
    has_row_ = frame.less(wanted, rows);
    row_ = frame.apply(Op::Min, {wanted, frame.with(Op::Sub, rows, 1)});
    const Value part_length = layout.in_parts && !layout.full
                                  ? frame.figure_value(&Geometry::part_length)
                                  : frame.with(Op::Div, length_, layout.parts());
    begin_ = frame.mul(frame.convert(frame.index_type(), lanes_.part()), part_length);
    span_ =
        layout.in_parts ? frame.apply(Op::Min, {part_length, frame.sub(length_, begin_)}) : length_;
    const uint32_t round = layout.lanes() * layout.run_length;
    share_ = has_spare_runs() ? frame.with(Op::Mul, rounds_of(round), layout.run_length)
                              : frame.index(layout.elements());
    if (layout.in_shared) {
      const uint32_t length = words_.count * layout.elements() * frame.group_size();
      shelf_ = frame.kernel().add_array({Type::U32, std::max(length, 1U), ir::Space::Shared, {}});
    }
  }

  void run() {
    for (const ir::RowPhase& phase : phases_.phases()) {
      if (phase.instrs.empty() && phase.folds.empty()) continue;
      const std::vector<Values> partials =
          layout_.in_shared ? run_in_loop(phase) : run_unrolled(phase);
      for (size_t i = 0; i < partials.size(); i++) {
        const Instr& fold = *phase.folds[i];
        folded_.emplace_back(&fold, lanes_.fold(partials[i], occupied_lanes(), combine_of(fold)));
      }
    }
    store_targets();
  }

 private:
  // Whether a lane may have room for more runs than the first lane takes.
  bool has_spare_runs() const { return !layout_.full && (layout_.in_shared || layout_.in_parts); }

  Value rounds_of(uint32_t round) {
    return frame_.with(Op::Div, frame_.with(Op::Add, span_, round - 1), round);
  }

  // Lanes that take runs in turn all have some.
  Value occupied_lanes() {
    if (layout_.in_turn || layout_.full) return {};
    const Value padded = frame_.add(span_, frame_.with(Op::Sub, share_, 1));
    return frame_.convert(Type::U32, frame_.apply(Op::Div, {padded, share_}));
  }

  std::vector<Values> run_unrolled(const ir::RowPhase& phase) {
    return run_elements(phase, frame_.integer(Type::U32, 0), layout_.elements(), {});
  }

  // Its state is the number of the next element, and then the partial results.
  std::vector<Values> run_in_loop(const ir::RowPhase& phase) {
    Values first = {frame_.integer(Type::U32, 0)};
    for (const Instr* fold : phase.folds) {
      for (const Value field : fold->args) first.push_back(frame_.constant(field.type, 0));
    }
    const auto partials_in = [&](const Values& state) {
      std::vector<Values> partials;
      auto next = state.begin() + 1;
      for (const Instr* fold : phase.folds) {
        partials.emplace_back(next, next + std::ssize(fold->args));
        next += std::ssize(fold->args);
      }
      return partials;
    };
    return partials_in(frame_.loop(first, [&](const Values& state) {
      frame_.exit(frame_.apply(Op::Le, {frame_.convert(Type::U32, share_), state[0]}), state);
      Values next = {frame_.with(Op::Add, state[0], layout_.at_once())};
      for (const Values& partial :
           run_elements(phase, state[0], layout_.at_once(), partials_in(state))) {
        next.insert(next.end(), partial.begin(), partial.end());
      }
      return next;
    }));
  }

  // Returns the lane's partial result for each fold. Those that are given count only after the
  // lane's first element.
  std::vector<Values> run_elements(const ir::RowPhase& phase, Value first, uint32_t count,
                                   std::vector<Values> partials) {
    const std::vector<Place> places = places_from(first, count);
    std::vector<Element> elements;
    elements.reserve(count);
    for (const Place& place : places) elements.push_back(element_at(place.index));
    read_streams(phase, places, elements);
    for (uint32_t i = 0; i < count; i++) {
      for (const Value value : phase.taken) elements[i].bind({value}, {take(value, places[i], i)});
    }
    for (uint32_t i = 0; i < count; i++) {
      elements[i].copy_slice(phase.instrs);
      for (const Value value : phase.held) hold(value, places[i], elements[i].mapped(value));
    }
    write_streams(places, elements);

    partials.resize(phase.folds.size());
    for (size_t i = 0; i < partials.size(); i++) {
      partials[i] = fold_elements(*phase.folds[i], places, elements, partials[i]);
    }
    return partials;
  }

  std::vector<Place> places_from(Value first, uint32_t count) {
    const uint32_t run = layout_.run_length;
    const Value last = frame_.with(Op::Sub, span_, layout_.packed ? run : 1);
    std::vector<Place> places;
    for (uint32_t i = 0; i < count; i += run) {
      const Value number = frame_.with(Op::Add, first, i);
      const Value before = frame_.convert(frame_.index_type(), number);
      const Value start = layout_.in_turn
                              ? frame_.add(frame_.with(Op::Mul, before, layout_.lanes()),
                                           frame_.with(Op::Mul, lane_, run))
                              : frame_.add(frame_.mul(lane_, share_), before);
      const bool is_certain =
          layout_.full || (layout_.in_turn && !has_spare_runs() && i + run < count);
      for (uint32_t j = 0; j < run; j++) {
        Place place{frame_.with(Op::Add, number, j), frame_.with(Op::Add, start, j), {}};
        if (!is_certain) {
          const Value tested = layout_.packed ? start : place.index;
          place.exists = frame_.less(tested, span_);
          if (has_spare_runs() && !layout_.in_turn) {
            place.exists = frame_.apply(Op::And, {place.exists, frame_.less(before, share_)});
          }
          place.index =
              frame_.with(Op::Add, frame_.apply(Op::Min, {tested, last}), layout_.packed ? j : 0);
        }
        place.index = frame_.add(begin_, place.index);
        places.push_back(place);
      }
    }
    return places;
  }

  InstanceSite site_at(Value index) {
    const auto rows_along = [&](uint32_t axis) { return frame_.operand_size(rows_param_, axis); };
    const auto length_along = [&](uint32_t axis) {
      return computed(Op::Div, frame_.index_type(), {frame_.space_size(axis), rows_along(axis)});
    };
    Coordinates position = frame_.unravel(row_, rows_along);
    const bool is_line = layout_.axis != Layout::kSeveralAxes;
    const Coordinates inside = is_line ? Coordinates() : frame_.unravel(index, length_along);
    for (uint32_t axis = 0; axis < frame_.variant().rank; axis++) {
      if (is_line && axis != layout_.axis) continue;
      const Value origin = frame_.mul(position[axis], frame_.argument(length_along(axis)));
      position[axis] = frame_.add(origin, is_line ? index : inside[axis]);
    }
    if (layout_.flat) return {frame_.add(frame_.mul(row_, length_), index), position};
    return frame_.site_at(position);
  }

  Element element_at(Value index) {
    Element element(frame_, analysis_, site_at(index));
    for (const auto& [fold, results] : folded_) element.bind(fold->results, results);
    return element;
  }

  // Neighbours in a flat row are one address and a constant apart, which costs no instruction.
  Run memory_at(uint32_t param, const std::vector<Place>& places, uint32_t i, uint32_t length) {
    if (!layout_.flat || !frame_.variant().contiguous || places[i].exists || places[0].exists) {
      return frame_.run_at(param, site_at(places[i].index), length);
    }
    Run run = frame_.run_at(param, site_at(places[0].index), length);
    const uint32_t within = i % layout_.run_length;
    const uint32_t distance = layout_.in_turn ? (i - within) * layout_.lanes() + within : i;
    run.address = frame_.with(Op::Add, run.address, int64_t{distance} * run.layout->size);
    return run;
  }

  uint32_t access_length() const { return layout_.packed ? layout_.run_length : 1; }

  void read_streams(const ir::RowPhase& phase, const std::vector<Place>& places,
                    std::vector<Element>& elements) {
    std::map<uint32_t, std::vector<bool>> fields;  // by parameter
    const auto note = [&](const Instr& instr) {
      if (instr.op != Op::Read) return;
      fields[instr.slot].resize(kernel_.params[instr.slot].layout.fields.size());
      fields[instr.slot][instr.field] = true;
    };
    for (const Instr* instr : phase.instrs) {
      note(*instr);
      for (const ir::Block& block : instr->blocks) ir::walk(block, note);
    }
    for (const auto& [param, wanted] : fields) {
      for (uint32_t i = 0; i < places.size(); i += access_length()) {
        const auto loaded = load(frame_, memory_at(param, places, i, access_length()), wanted);
        for (uint32_t j = 0; j < loaded.size(); j++) elements[i + j].reads[param] = loaded[j];
      }
    }
  }

  void write_streams(const std::vector<Place>& places, const std::vector<Element>& elements) {
    const auto is_set = [](Value value) { return value.id != 0; };
    for (uint32_t param = 0; param < kernel_.params.size(); param++) {
      std::vector<Values> written;
      for (const Element& element : elements) written.push_back(element.writes[param]);
      if (std::ranges::none_of(written.front(), is_set)) continue;
      if (std::ranges::all_of(written.front(), is_set) &&
          gains_from_staging(param, written.front())) {
        store_staged(param, places, written);
        continue;
      }
      frame_.when(has_row_, [&] {
        for (uint32_t i = 0; i < places.size(); i += access_length()) {
          when_exists(places[i], [&] {
            store(frame_, memory_at(param, places, i, access_length()),
                  std::span(written).subspan(i, access_length()));
          });
        }
      });
    }
  }

  void when_exists(const Place& place, const std::function<void()>& then) {
    place.exists ? frame_.when(place.exists, then) : then();
  }

  uint32_t staged_words(const Values& element) {
    const uint32_t count = layout_.elements() * frame_.group_size();
    return (count + (count >> kBankBits)) * to_words(frame_, element).size();
  }

  // Whether a warp's stores would each fill only small parts of many sectors.
  bool gains_from_staging(uint32_t param, const Values& element) {
    const uint32_t together = (layout_.in_turn ? layout_.lanes() : 1) * layout_.run_length *
                              kernel_.params[param].layout.size;
    const bool is_scattered =
        layout_.packed ? together < kSectorBytes : layout_.run_length > 1 || together < kLineBytes;
    return is_scattered && layout_.flat && !layout_.in_shared && !layout_.in_parts &&
           staged_words(element) * sizeof(uint32_t) <= frame_.limits().shared_bytes * 3 / 4;
  }

  // The group's rows are one stretch, which goes through shared memory to be stored in order.
  void store_staged(uint32_t param, const std::vector<Place>& places,
                    const std::vector<Values>& written) {
    const uint32_t words = to_words(frame_, written.front()).size();
    const uint32_t plane = staged_words(written.front()) / words;
    const uint32_t stage = frame_.shared_words(plane * words, 1);
    const auto spot = [&](Value offset, uint32_t word) {
      const Value padded = frame_.add(offset, frame_.with(Op::Shr, offset, kBankBits));
      return frame_.convert(Type::I32, frame_.with(Op::Add, padded, int64_t{word} * plane));
    };
    const Type type = frame_.index_type();
    const Value start = frame_.mul(frame_.convert(type, lanes_.row()), length_);
    if (std::exchange(has_staged_, true)) frame_.emit({.op = Op::Barrier});
    for (size_t i = 0; i < places.size(); i++) {
      when_exists(places[i], [&] {
        const Values own = to_words(frame_, written[i]);
        for (uint32_t word = 0; word < words; word++) {
          frame_.array_store(stage, spot(frame_.add(start, places[i].index), word), own[word]);
        }
      });
    }
    frame_.emit({.op = Op::Barrier});

    const Value left = frame_.sub(frame_.figure_value(&Geometry::targets), first_row_);
    const Value rows = frame_.apply(Op::Min, {left, frame_.index(lanes_.rows_in_group())});
    for (uint32_t i = 0; i < layout_.elements(); i++) {
      const Value offset =
          frame_.with(Op::Add, frame_.thread(type), int64_t{i} * frame_.group_size());
      frame_.when(frame_.less(offset, frame_.mul(rows, length_)), [&] {
        Values staged;
        for (uint32_t word = 0; word < words; word++) {
          staged.push_back(frame_.array_load(stage, spot(offset, word)));
        }
        const Values element = from_words(frame_, staged, ir::types_of(written.front()));
        const InstanceSite site =
            frame_.site_at(frame_.add(frame_.mul(first_row_, length_), offset));
        store(frame_, frame_.run_at(param, site, 1), {&element, 1});
      });
    }
  }

  // No other thread touches a thread's part of the shelf.
  Values shelf_places(Value value, const Place& place) {
    const auto& words = std::ranges::find(words_.places, value, &Words::Place::value)->words;
    Values indices;
    for (const uint32_t word : words) {
      const Value line = frame_.with(Op::Add, place.number, int64_t{word} * layout_.elements());
      indices.push_back(frame_.convert(
          Type::I32,
          frame_.add(frame_.with(Op::Mul, line, frame_.group_size()), frame_.thread(Type::U32))));
    }
    return indices;
  }

  void hold(Value value, const Place& place, Value own) {
    if (!layout_.in_shared) return registers_[value.id].push_back(own);
    const Values words = to_words(frame_, {own});
    const Values indices = shelf_places(value, place);
    for (size_t i = 0; i < words.size(); i++) frame_.array_store(shelf_, indices[i], words[i]);
  }

  Value take(Value value, const Place& place, uint32_t number) {
    if (!layout_.in_shared) return registers_[value.id][number];
    Values words;
    for (const Value index : shelf_places(value, place))
      words.push_back(frame_.array_load(shelf_, index));
    return from_words(frame_, words, {&value.type, 1}).front();
  }

  Combine combine_of(const Instr& fold) {
    Element context = element_at(frame_.index(0));
    context.copy_slice(phases_.slice_for_combine(fold));
    return [context, &fold](const Values& earlier, const Values& later) mutable {
      Values both = earlier;
      both.insert(both.end(), later.begin(), later.end());
      return context.copy_block(fold.blocks[0], both);
    };
  }

  // Each run from left to right, and then the runs.
  Values fold_elements(const Instr& fold, const std::vector<Place>& places,
                       const std::vector<Element>& elements, Values partial) {
    const Combine combine = combine_of(fold);
    const auto append = [&](const Values& earlier, const Values& later, Value exists) {
      if (!exists) return combine(earlier, later);
      return frame_.branch(
          exists, [&] { return combine(earlier, later); }, [&] { return Values(earlier); });
    };
    for (uint32_t i = 0; i < places.size(); i += layout_.run_length) {
      Values run = elements[i].mapped(fold.args);
      for (uint32_t j = i + 1; j < i + layout_.run_length; j++) {
        run =
            append(run, elements[j].mapped(fold.args), layout_.packed ? Value() : places[j].exists);
      }
      if (partial.empty()) {
        partial = run;
      } else if (i == 0) {
        partial = frame_.branch(
            frame_.with(Op::Eq, places[0].number, 0), [&] { return run; },
            [&] { return append(partial, run, places[0].exists); });
      } else {
        partial = append(partial, run, places[i].exists);
      }
    }
    return partial;
  }

  void store_targets() {
    if (phases_.target_writes().empty()) return;
    frame_.when(
        frame_.apply(Op::And, {has_row_, frame_.with(Op::Eq, frame_.add(lane_, begin_), 0)}), [&] {
          Element first = element_at(frame_.index(0));
          first.copy_slice(phases_.slice_for(phases_.target_writes()));
          const Coordinates position = frame_.unravel(
              row_, [&](uint32_t axis) { return frame_.operand_size(rows_param_, axis); });
          for (uint32_t param = 0; param < kernel_.params.size(); param++) {
            if (kernel_.params[param].role != ir::Role::Target) continue;
            store(frame_, frame_.element_at(param, position), {&first.writes[param], 1});
          }
        });
  }

  ThreadFrame& frame_;
  const ir::Kernel& kernel_;
  Layout layout_;
  Analysis analysis_;
  ir::RowPhases phases_;
  Words words_;
  Lanes lanes_;
  uint32_t rows_param_;
  Value length_;  // of a row
  Value lane_;
  Value first_row_;  // of the group
  Value has_row_;
  Value row_;
  Value begin_;  // of this thread's part of the row
  Value span_;
  Value share_;  // the most elements that a lane has, in whole runs
  uint32_t shelf_ = 0;
  bool has_staged_ = false;
  std::map<uint32_t, Values> registers_;  // by held value
  std::vector<std::pair<const Instr*, Values>> folded_;
};

}  // namespace

ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits) {
  Variant facts = variant;
  facts.strategy = 0;
  const Layout layout = Layout::of(variant);
  ir::Kernel grouped = kernel;
  grouped.group_size = group_size_of(LaunchKind::Rows, limits) * layout.parts();
  ThreadFrame frame(grouped, facts, LaunchKind::Group, limits);
  RowThreads(frame, layout).run();
  return frame.finish();
}

}  // namespace freshet::backend::gpu::schedule::rows
