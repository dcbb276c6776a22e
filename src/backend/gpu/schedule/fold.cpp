#include "backend/gpu/schedule/fold.h"

#include "backend/gpu/schedule/exchange.h"
#include "backend/gpu/schedule/expander.h"
#include "backend/gpu/schedule/fold_partials.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kPartialRunsInFlight = 4;

// The elements from `begin` to `end` of something to fold.
struct Elements {
  Value begin;
  Value end;
  uint32_t runs_in_flight;  // 0 to take single elements only
  // Builds the elements with these indices, which are whole runs or just one.
  std::function<std::vector<Values>(const Values& indices)> build;
};

// A lane's way through its runs.
struct Walk {
  Value start;
  Value stop;
  Value step;
  Value pitch;  // from this lane's start to that of the next
};

Values with_front(Value front, Values rest) {
  rest.insert(rest.begin(), front);
  return rest;
}

Values after_front(const Values& values) { return {values.begin() + 1, values.end()}; }

class Folder {
 public:
  explicit Folder(ThreadFrame& frame)
      : frame_(frame),
        expander_(frame),
        target_param_(frame.source().reduction->target()),
        reduced_(frame.source().params[target_param_].layout),
        run_length_(frame.strategy().ragged ? 1 : fold_run_length(reduced_.size)),
        thread_(frame.thread(frame.index_type())),
        lane_bits_(frame.figure_value(&Geometry::lane_bits)),
        lanes_(frame.apply(Op::Shl, {frame.index(1), lane_bits_})),
        lane_(thread_bits(&Geometry::lane_shift, lanes_)) {
    if (has_large_partials(frame.source())) large_.emplace(frame, expander_);
  }

  void fold_whole_blocks(Value tile) {
    const Value target = target_in(tile);
    const Value length = frame_.figure_value(&Geometry::block_length);
    fold(target, instances(target, frame_.index(0), length), target_element(target));
  }

  void fold_part(Value tile, Value part) {
    const Value target = target_in(tile);
    const Value length = frame_.figure_value(&Geometry::part_length);
    const Value begin = frame_.mul(part, length);
    const Value left = frame_.sub(frame_.figure_value(&Geometry::block_length), begin);
    const Value end = frame_.add(begin, frame_.apply(Op::Min, {left, length}));
    fold(target, instances(target, begin, end), partial(target, part));
  }

  void fold_parts(Value tile) {
    const Value target = target_in(tile);
    const auto build = [&](const Values& parts) {
      std::vector<Values> elements;
      for (Value part : parts) elements.push_back(load_element(frame_, partial(target, part)));
      return elements;
    };
    const uint32_t runs = reduced_.size <= kWidestAccess ? kPartialRunsInFlight : 1;
    fold(target, {frame_.index(0), frame_.figure_value(&Geometry::parts), runs, build},
         target_element(target));
  }

 private:
  // The number below `count` that starts at this bit of the thread's id.
  Value thread_bits(uint64_t Geometry::* shift, Value count) {
    const Value bits = frame_.apply(Op::Shr, {thread_, frame_.figure_value(shift)});
    return frame_.apply(Op::And, {bits, frame_.with(Op::Sub, count, 1)});
  }

  Value target_in(Value tile) {
    const Value width = frame_.apply(Op::Shr, {frame_.index(frame_.group_size()), lane_bits_});
    return frame_.add(frame_.mul(tile, width), thread_bits(&Geometry::target_shift, width));
  }

  Coordinates target_position(Value target) {
    return frame_.unravel(target,
                          [&](uint32_t axis) { return frame_.operand_size(target_param_, axis); });
  }

  Run target_element(Value target) {
    return frame_.element_at(target_param_, target_position(target));
  }

  Run partial(Value target, Value part) {
    const Value element =
        frame_.add(frame_.mul(target, frame_.figure_value(&Geometry::parts)), part);
    return {.buffer = frame_.buffer({Binding::Kind::Partials}),
            .address = frame_.with(Op::Mul, frame_.convert(Type::U64, element), reduced_.size),
            .layout = &reduced_,
            .aligned = true};
  }

  InstanceSite site_in_block(Value target, Value index) {
    if (frame_.strategy().tiling == Tiling::Flat) {
      const Value length = frame_.figure_value(&Geometry::block_length);
      return frame_.site_at(frame_.add(frame_.mul(target, length), index));
    }
    const auto block_size = [&](uint32_t axis) {
      return computed(Op::Div, frame_.index_type(),
                      {frame_.space_size(axis), frame_.operand_size(target_param_, axis)});
    };
    const Coordinates block = target_position(target);
    if (frame_.strategy().tiling == Tiling::Blocks) {  // each lies down a column
      Coordinates position = block;
      position[1] = frame_.add(frame_.mul(block[1], frame_.argument(block_size(1))), index);
      return frame_.site_at(position);
    }
    Coordinates position = frame_.unravel(index, block_size);
    for (uint32_t axis = 0; axis < frame_.variant().rank; axis++) {
      const Value origin = frame_.mul(block[axis], frame_.argument(block_size(axis)));
      position[axis] = frame_.add(origin, position[axis]);
    }
    return frame_.site_at(position);
  }

  Elements instances(Value target, Value begin, Value end) {
    const auto build = [this, target](const Values& indices) {
      std::vector<InstanceSite> sites;
      for (Value index : indices) sites.push_back(site_in_block(target, index));
      return expander_.run(sites, frame_.strategy().packed && sites.size() > 1 ? run_length_ : 1);
    };
    return {begin, end, frame_.strategy().instances / run_length_, build};
  }

  // Every thread takes part, even if its target lies past the last.
  void fold(Value target, Elements elements, const Run& destination) {
    const Value exists = frame_.less(target, frame_.figure_value(&Geometry::targets));
    elements.end = frame_.select(exists, elements.end, elements.begin);
    const Walk walk = walk_through(elements);
    Values result;
    if (large_) {
      fold_in_arrays(*large_, elements, walk);
    } else {
      result = fold_lanes(fold_lane(elements, walk), walk, elements.end);
    }
    frame_.when(frame_.apply(Op::And, {exists, frame_.with(Op::Eq, lane_, 0)}), [&] {
      if (large_) result = large_->earlier();
      store(frame_, destination, {&result, 1});
    });
  }

  // The order of `fold_lane` and `fold_lanes`. Such elements have runs of one.
  void fold_in_arrays(LargePartials& partials, const Elements& elements, const Walk& walk) {
    partials.clear();  // a lane with no element still takes part in exchanges
    // An element is folded in by the next trip, or simplify would pass its fields on as values.
    // No trips are counted: PoCL takes such a count to be the same in all threads.
    const Value second = frame_.add(walk.start, walk.step);
    frame_.loop({walk.start}, [&](const Values& carried) {
      const Value index = carried[0];
      frame_.when(frame_.apply(Op::Eq, {index, second}), [&] { partials.start(); });
      frame_.when(frame_.less(second, index), [&] { partials.combine(); });
      frame_.exit(frame_.apply(Op::Le, {walk.stop, index}), {});
      partials.set_later(elements.build({index}).front());
      return Values{frame_.add(index, walk.step)};
    });
    const Value shift = frame_.figure_value(&Geometry::lane_shift);
    frame_.loop({frame_.index(1)}, [&](const Values& carried) {
      const Value distance = carried[0];
      frame_.exit(frame_.apply(Op::Le, {lanes_, distance}), {});
      partials.fetch_later(frame_.convert(Type::U32, frame_.apply(Op::Shl, {distance, shift})));
      const Value twice = frame_.with(Op::Mul, distance, 2);
      frame_.when(leads_pair(distance, twice, walk, elements.end), [&] { partials.combine(); });
      return Values{twice};
    });
  }

  Walk walk_through(const Elements& elements) {
    const Value run = frame_.index(run_length_);
    const Value round = frame_.mul(lanes_, run);
    if (frame_.source().reduction->commutative) {
      return {frame_.add(elements.begin, frame_.mul(lane_, run)), elements.end, round, run};
    }
    const Value padded =
        frame_.add(frame_.sub(elements.end, elements.begin), frame_.with(Op::Sub, round, 1));
    const Value runs = frame_.apply(Op::Div, {frame_.apply(Op::Shr, {padded, lane_bits_}), run});
    const Value stretch = frame_.mul(runs, run);
    const Value start = frame_.add(elements.begin, frame_.mul(lane_, stretch));
    return {start, frame_.apply(Op::Min, {elements.end, frame_.add(start, stretch)}), run, stretch};
  }

  Values blank() {
    Values fields;
    for (ir::Field field : reduced_.fields) fields.push_back(frame_.constant(field.type, 0));
    return fields;
  }

  // `earlier` counts only if `is_first` does not hold.
  Values append(Value is_first, const Values& earlier, const Values& later) {
    return frame_.branch(
        is_first, [&] { return later; }, [&] { return expander_.combine(earlier, later); });
  }

  // The loops differ only in how much they load at once. Their state is the index of the next
  // run and then the partial result.
  Values fold_lane(const Elements& elements, const Walk& walk) {
    Values state = with_front(walk.start, blank());
    if (elements.runs_in_flight > 1)
      state = fold_whole_runs(elements, walk, elements.runs_in_flight, state);
    if (elements.runs_in_flight > kPartialRunsInFlight)
      state = fold_whole_runs(elements, walk, kPartialRunsInFlight, state);
    if (elements.runs_in_flight > 0) state = fold_whole_runs(elements, walk, 1, state);
    return frame_.loop(state, [&](const Values& carried) {
      const Value first = carried[0];
      frame_.exit(frame_.apply(Op::Le, {walk.stop, first}), after_front(carried));
      const Value end =
          frame_.apply(Op::Min, {walk.stop, frame_.with(Op::Add, first, run_length_)});
      const Values run = fold_singly(elements, first, end);
      return with_front(
          frame_.add(first, walk.step),
          append(frame_.apply(Op::Eq, {first, walk.start}), after_front(carried), run));
    });
  }

  Values fold_whole_runs(const Elements& elements, const Walk& walk, uint32_t runs,
                         const Values& state) {
    return frame_.loop(state, [&](const Values& carried) {
      Values indices;
      Value next = carried[0];
      for (uint32_t run = 0; run < runs; run++, next = frame_.add(next, walk.step)) {
        for (uint32_t i = 0; i < run_length_; i++) indices.push_back(frame_.with(Op::Add, next, i));
      }
      frame_.exit(frame_.apply(Op::Le, {walk.stop, indices.back()}), carried);

      const std::vector<Values> built = elements.build(indices);
      Values partial = after_front(carried);
      for (size_t first = 0; first < built.size(); first += run_length_) {
        Values run = built[first];
        for (uint32_t i = 1; i < run_length_; i++) run = expander_.combine(run, built[first + i]);
        partial = first > 0 ? expander_.combine(partial, run)
                            : append(frame_.apply(Op::Eq, {carried[0], walk.start}), partial, run);
      }
      return with_front(next, partial);
    });
  }

  Values fold_singly(const Elements& elements, Value first, Value end) {
    if (run_length_ == 1) return elements.build({first}).front();
    return frame_.loop(with_front(first, blank()), [&](const Values& carried) {
      const Value index = carried[0];
      frame_.exit(frame_.apply(Op::Le, {end, index}), after_front(carried));
      const Values element = elements.build({index}).front();
      return with_front(frame_.with(Op::Add, index, 1), append(frame_.apply(Op::Eq, {index, first}),
                                                               after_front(carried), element));
    });
  }

  // Whether this lane is the first of two at this distance, and the second has any elements.
  Value leads_pair(Value distance, Value twice, const Walk& walk, Value end) {
    const Value leads =
        frame_.with(Op::Eq, frame_.apply(Op::And, {lane_, frame_.with(Op::Sub, twice, 1)}), 0);
    const Value has_partner =
        frame_.less(frame_.add(walk.start, frame_.mul(distance, walk.pitch)), end);
    return frame_.apply(Op::And, {leads, has_partner});
  }

  // Neighbouring lanes pair up, then neighbouring pairs, and so on. Lane 0 ends with the result.
  Values fold_lanes(const Values& own, const Walk& walk, Value end) {
    const Value shift = frame_.figure_value(&Geometry::lane_shift);
    const auto fold_levels = [&](const Values& state, Value limit, const auto& exchange) {
      return frame_.loop(state, [&](const Values& carried) {
        const Value distance = carried[0];
        frame_.exit(frame_.apply(Op::Le, {limit, distance}), carried);
        const Values mine = after_front(carried);
        const Values theirs =
            exchange(mine, frame_.convert(Type::U32, frame_.apply(Op::Shl, {distance, shift})));
        const Value twice = frame_.with(Op::Mul, distance, 2);
        return with_front(twice, frame_.branch(
                                     leads_pair(distance, twice, walk, end),
                                     [&] { return expander_.combine(mine, theirs); },
                                     [&] { return Values(mine); }));
      });
    };

    Values state = with_front(frame_.index(1), own);
    if (const uint32_t width = frame_.limits().shuffle_width;
        width > 0 && frame_.group_size() >= width) {
      const Value reach = frame_.apply(Op::Shr, {frame_.index(width), shift});
      state = fold_levels(state, frame_.apply(Op::Min, {lanes_, reach}),
                          [&](const Values& values, Value mask) {
                            return exchange_by_shuffle(frame_, values, mask);
                          });
    }
    return after_front(fold_levels(state, lanes_, [&](const Values& values, Value mask) {
      return exchange_by_memory(frame_, values, mask, frame_.limits());
    }));
  }

  ThreadFrame& frame_;
  Expander expander_;
  uint32_t target_param_;
  const ir::Layout& reduced_;
  uint32_t run_length_;
  Value thread_;
  Value lane_bits_;
  Value lanes_;
  Value lane_;
  std::optional<LargePartials> large_;
};

ThreadKernel finish_fold(ThreadFrame& frame) {
  ThreadKernel threads = frame.finish();
  threads.traits.has_large_partials = has_large_partials(frame.source());
  return threads;
}

// Runs `then` in the last of so many groups to arrive at this counter, which sees what they stored.
void when_last(Assembler& code, Value counter, Value groups, const std::function<void()>& then) {
  const uint32_t arrivals = code.buffer({Binding::Kind::Arrivals});
  const Value address = code.with(Op::Mul, code.convert(Type::U64, counter), sizeof(uint32_t));
  const Value is_leader = code.with(Op::Eq, code.thread(Type::U32), 0);
  const uint32_t mailbox = code.kernel().add_array({Type::U32, 1, ir::Space::Shared});

  code.emit({.op = Op::Barrier});
  code.when(is_leader, [&] {
    code.emit({.op = Op::Fence});
    const Value earlier = code.emit(
        {.op = Op::Atomic, .slot = arrivals, .args = {address, code.integer(Type::U32, 1)}},
        Type::U32);
    const Value is_last =
        code.apply(Op::Eq, {code.with(Op::Add, earlier, 1), code.convert(Type::U32, groups)});
    code.when(is_last, [&] { code.emit({.op = Op::Fence}); });
    code.array_store(mailbox, code.integer(Type::I32, 0), earlier);
  });
  code.emit({.op = Op::Barrier});

  const Value arrived = code.with(Op::Add, code.array_load(mailbox, code.integer(Type::I32, 0)), 1);
  code.when(code.apply(Op::Eq, {arrived, code.convert(Type::U32, groups)}), [&] {
    code.when(is_leader, [&] {
      code.emit({.op = Op::Store, .slot = arrivals, .args = {address, code.integer(Type::U32, 0)}});
    });
    then();
  });
}

}  // namespace

ThreadKernel fold_threads(const ir::Kernel& kernel, const Variant& variant, LaunchKind kind,
                          const Limits& limits) {
  ThreadFrame frame(kernel, variant, kind, limits);
  Folder folder(frame);
  if (frame.is_batched()) {
    const Value first = frame.index(0);
    const Value tiles = frame.figure_value(&Geometry::tiles);
    frame.count(first, tiles, frame.index(1), [&](Value tile) { folder.fold_whole_blocks(tile); });
  } else if (!frame.strategy().split) {
    folder.fold_whole_blocks(frame.group(frame.index_type()));
  } else {
    const Division group =
        frame.divide(frame.group(frame.index_type()), frame.figure(&Geometry::tiles));
    const Value tile = group.remainder;
    folder.fold_part(tile, group.quotient);
    if (limits.has_device_fence) {
      when_last(frame, tile, frame.figure_value(&Geometry::parts),
                [&] { folder.fold_parts(tile); });
    }
  }
  return finish_fold(frame);
}

std::optional<ThreadKernel> closing_threads(const ir::Kernel& kernel, const Variant& variant,
                                            const Limits& limits) {
  if (!Strategy::of(variant).split || limits.has_device_fence) return std::nullopt;
  ThreadFrame frame(kernel, variant, LaunchKind::Map, limits);
  Folder(frame).fold_parts(frame.group(frame.index_type()));
  return finish_fold(frame);
}

}  // namespace freshet::backend::gpu::schedule
