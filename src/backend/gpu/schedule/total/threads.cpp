#include "backend/gpu/schedule/total/threads.h"

#include "backend/gpu/schedule/total/trip.h"

namespace freshet::backend::gpu::schedule::total {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kClosingLevels = 32;

Values joined(Values front, const Values& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

class Totaller {
 public:
  Totaller(const ir::Kernel& kernel, const Variant& variant, const Limits& limits)
      : frame_(kernel, variant, LaunchKind::Map, limits),
        tiles_(variant, limits),
        expander_(frame_),
        tree_(frame_, expander_, tiles_),
        words_(partial_words(kernel)),
        post_(ir::Layout::of(Type::U32, 2 * words_)),
        thread_(frame_.thread(frame_.index_type())),
        is_leader_(frame_.with(Op::Eq, thread_, 0)) {}

  void run_tile() {
    const Value groups = figure(&Geometry::groups);
    if (tiles_.gives_hints) frame_.keep_argument(frame_.figure(&Geometry::transients));
    const Value started = frame_.group(frame_.index_type());
    const Value is_last = frame_.apply(Op::Eq, {frame_.with(Op::Add, started, 1), groups});
    const Value group = in_direction(started, groups);
    Value strip = frame_.index(0);
    Value part = group;
    Value counts = frame_.boolean(true);
    Coordinates corner;
    corner.fill(frame_.index(0));
    if (!tiles_.is_line) {
      // Groups that start together lie side by side.
      const Division across = frame_.divide(group, frame_.figure(&Geometry::tiles));
      const Division down = frame_.divide(across.quotient, frame_.figure(&Geometry::parts));
      const Value tile = frame_.sub(across.remainder, for_box(&Geometry::idle_tiles));
      const Value layer = frame_.sub(down.quotient, for_box(&Geometry::idle_layers));
      strip = frame_.add(frame_.mul(layer, figure(&Geometry::counted_tiles)), tile);
      counts = frame_.less(tile, figure(&Geometry::counted_tiles));
      part = down.remainder;
      if (frame_.variant().rank > 2) {
        corner = frame_.unravel(
            down.quotient, [&](uint32_t axis) { return frame_.space_size(axis); }, 2);
      }
      corner[0] = frame_.with(Op::Mul, across.remainder, tiles_.strip_width());
    }
    corner[0] = frame_.sub(corner[0], for_box(&Geometry::left));
    corner[1] = frame_.sub(corner[1], for_box(&Geometry::top));
    const Values result = tree_.across(run_trips(corner, part), 1, tiles_.group_size);
    part = frame_.sub(part, for_box(&Geometry::idle_parts));
    counts = frame_.apply(Op::And, {counts, is_counted(strip, part)});

    const Value is_alone = frame_.with(Op::Eq, groups, 1);
    frame_.when(is_alone, [&] { deliver(result); });
    frame_.when(frame_.apply(Op::Not, {is_alone}), [&] {
      const Value place =
          frame_.add(frame_.apply(Op::Shl, {strip, figure(&Geometry::part_bits)}), part);
      Values post;
      for (const Value word : to_words(frame_, result)) post.insert(post.end(), {word, stamp()});
      frame_.when(frame_.apply(Op::And, {is_leader_, counts}),
                  [&] { store(frame_, partials_at(place, 1), {&post, 1}); });
      if (frame_.limits().has_device_fence) frame_.when(is_last, [&] { close(); });
    });
  }

  void close() {
    const Values nothing = tree_.nothing();
    std::vector<uint32_t> stacks;
    for (const Value field : nothing)
      stacks.push_back(frame_.kernel().add_array({field.type, kClosingLevels, ir::Space::Shared}));
    deliver(frame_.loop(joined({frame_.index(0)}, nothing), [&](const Values& state) {
      const Value trip = state.front();
      frame_.exit(frame_.apply(Op::Eq, {trip, figure(&Geometry::closing_trips)}),
                  {state.begin() + 1, state.end()});
      const Value run = frame_.add(frame_.with(Op::Mul, trip, tiles_.group_size), thread_);
      const Values latest = tree_.across(fold_partials(run), 1, tiles_.group_size);
      const Values top = frame_.branch(
          is_leader_, [&] { return push(stacks, trip, latest); }, [&] { return Values(latest); });
      return joined({frame_.with(Op::Add, trip, 1)}, top);
    }));
  }

  ThreadKernel finish() {
    ThreadKernel threads = frame_.finish();
    threads.group_size = tiles_.group_size;
    // Left to itself, the compiler saves registers by making a stencil's loads wait for each other.
    if (looks_around(frame_.source())) threads.traits.resident_groups = 1;
    return threads;
  }

 private:
  Value figure(uint64_t Geometry::* member) { return frame_.figure_value(member); }

  Value in_direction(Value number, Value count) {
    return frame_.select(frame_.with(Op::Ne, figure(&Geometry::is_backwards), 0),
                         frame_.sub(frame_.with(Op::Sub, count, 1), number), number);
  }

  Value stamp() { return frame_.convert(Type::U32, figure(&Geometry::stamp)); }

  // One that is zero without a box.
  Value for_box(uint64_t Geometry::* member) {
    return frame_.source().reduction->box ? figure(member) : frame_.index(0);
  }

  Value is_counted(Value strip, Value part) {
    return frame_.apply(Op::And, {frame_.less(strip, figure(&Geometry::counted_strips)),
                                  frame_.less(part, figure(&Geometry::counted_parts))});
  }

  // Lane n ends with the result of trip n, unless the order is free.
  Values run_trips(const Coordinates& corner, Value part) {
    const std::unique_ptr<Trip> work = suits_stencil_trip(frame_, tiles_)
                                           ? stencil_trip(frame_, tree_, tiles_)
                                           : plain_trip(frame_, expander_, tree_, tiles_);
    const Value trips = figure(&Geometry::trips);
    const Value lane = frame_.with(Op::Rem, thread_, tiles_.lanes);
    const Value warp = frame_.add(frame_.with(Op::Mul, part, tiles_.warps()),
                                  frame_.with(Op::Div, thread_, tiles_.lanes));
    const auto first_of = [&](Value trip) {
      Coordinates first = corner;
      Value number =
          frame_.with(Op::Mul, frame_.add(frame_.mul(warp, trips), trip), tiles_.trip_length());
      if (!tiles_.is_line) {
        first[1] = frame_.add(corner[1], frame_.with(Op::Div, number, tiles_.strip_width()));
        number = tiles_.runs < tiles_.runs_across()
                     ? frame_.with(Op::Rem, number, tiles_.strip_width())
                     : frame_.index(0);
      }
      first[0] =
          frame_.add(frame_.add(corner[0], number), frame_.with(Op::Mul, lane, tiles_.run_length));
      return first;
    };

    const Values start = joined({frame_.index(0)}, tree_.nothing());
    const Values first_window = work->first_window(first_of(start[0]));
    return frame_.loop(joined(start, first_window), [&](const Values& state) {
      const Value turn = state.front();
      const Value trip = first_window.empty() ? in_direction(turn, trips) : turn;
      Values kept(state.begin() + 1, state.begin() + std::ssize(start));
      Values window(state.begin() + std::ssize(start), state.end());
      frame_.exit(frame_.apply(Op::Eq, {turn, trips}), kept);
      std::vector<Values> runs = work->run(first_of(trip), window);
      kept = tree_.is_exact() ? tree_.combine(kept, tree_.pairwise(std::move(runs)))
                              : tree_.either(frame_.apply(Op::Eq, {lane, trip}),
                                             tree_.across_warp(std::move(runs)), kept);
      return joined(joined({frame_.with(Op::Add, turn, 1)}, kept), window);
    });
  }

  // The stack has a subtree for each bit that is set in the number of those pushed so far. Returns
  // its new top.
  Values push(const std::vector<uint32_t>& stacks, Value pushed, const Values& latest) {
    const Value bottom = frame_.integer(Type::I32, 0);
    const Values top = frame_.loop(joined({bottom}, latest), [&](const Values& now) {
      const Value level = now.front();
      const Value bits = frame_.apply(Op::Shr, {pushed, frame_.convert(pushed.type, level)});
      frame_.exit(frame_.with(Op::Eq, frame_.with(Op::And, bits, 1), 0), now);
      Values earlier;
      for (const uint32_t stack : stacks) earlier.push_back(frame_.array_load(stack, level));
      return joined({frame_.with(Op::Add, level, 1)},
                    tree_.combine(earlier, {now.begin() + 1, now.end()}));
    });
    for (size_t i = 0; i < stacks.size(); i++) frame_.array_store(stacks[i], top[0], top[i + 1]);
    return {top.begin() + 1, top.end()};
  }

  Run partials_at(Value place, uint32_t length) {
    return {
        .buffer = frame_.buffer({.kind = Binding::Kind::Posts, .memory = Binding::Memory::Polled}),
        .address = frame_.with(Op::Mul, frame_.convert(Type::U64, place), post_.size),
        .layout = &post_,
        .length = length,
        .aligned = true};
  }

  // The words of the posts from this place on, once those that count have arrived.
  Values await_posts(Value place, const Values& counts) {
    return frame_.loop({}, [&](const Values&) {
      const std::vector<Values> posts =
          load(frame_, partials_at(place, counts.size()), std::vector(post_.fields.size(), true));
      Value have_arrived = frame_.boolean(true);
      Values words;
      for (size_t i = 0; i < posts.size(); i++) {
        for (size_t word = 0; word < words_; word++) {
          words.push_back(posts[i][2 * word]);
          const Value is_stamped = frame_.apply(Op::Eq, {posts[i][2 * word + 1], stamp()});
          have_arrived = frame_.apply(
              Op::And, {have_arrived,
                        frame_.apply(Op::Or, {is_stamped, frame_.apply(Op::Not, {counts[i]})})});
        }
      }
      frame_.exit(have_arrived, words);
      return Values();
    });
  }

  // The places between the last part of a strip and the next strip hold anything.
  Values fold_partials(Value run) {
    const uint32_t length = closing_run_length(words_);
    const Value bits = figure(&Geometry::part_bits);
    const Value first = frame_.with(Op::Mul, run, length);
    Values counts;
    for (uint32_t i = 0; i < length; i++) {
      const Value place = frame_.with(Op::Add, first, i);
      const Value strip = frame_.apply(Op::Shr, {place, bits});
      counts.push_back(is_counted(strip, frame_.sub(place, frame_.apply(Op::Shl, {strip, bits}))));
    }
    const Values words = await_posts(first, counts);
    const std::vector<Type> types = ir::types_of(tree_.nothing());
    std::vector<Values> partials;
    for (auto next = words.begin(); next != words.end(); next += words_) {
      partials.push_back(
          tree_.only_if(counts[partials.size()], from_words(frame_, {next, next + words_}, types)));
    }
    return tree_.pairwise(std::move(partials));
  }

  void deliver(const Values& result) {
    frame_.when(is_leader_, [&] {
      auto next = result.begin();
      for (const uint32_t target : frame_.source().reduction->targets) {
        const Run element = frame_.element_at(target, Values{frame_.index(0)});
        const Values fields(next, next + std::ssize(element.layout->fields));
        store(frame_, element, {&fields, 1});
        next += std::ssize(fields);
      }
    });
  }

  ThreadFrame frame_;
  Tiles tiles_;
  Expander expander_;
  Tree tree_;
  uint32_t words_;  // of a partial result
  ir::Layout post_;
  Value thread_;
  Value is_leader_;
};

}  // namespace

ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits) {
  Totaller totaller(kernel, variant, limits);
  totaller.run_tile();
  return totaller.finish();
}

std::optional<ThreadKernel> closing_threads_of(const ir::Kernel& kernel, const Variant& variant,
                                               const Limits& limits) {
  if (limits.has_device_fence) return std::nullopt;
  Totaller totaller(kernel, variant, limits);
  totaller.close();
  return totaller.finish();
}

}  // namespace freshet::backend::gpu::schedule::total
