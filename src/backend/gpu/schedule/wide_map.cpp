#include "backend/gpu/schedule/wide_map.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "backend/gpu/schedule/instance.h"
#include "backend/gpu/schedule/transposer.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Type;
using ir::Update;
using ir::Value;
using ir::Values;

constexpr uint32_t kLineLanes = 32;
constexpr uint32_t kMostLoneMovers = 7;

// The fields of each parameter that are the subject of an operation.
std::vector<std::vector<bool>> fields_under(Op op, const ir::Kernel& kernel) {
  std::vector<std::vector<bool>> fields;
  for (const ir::Param& param : kernel.params) fields.emplace_back(param.layout.fields.size());
  for (const ir::Instr& instr : kernel.body.instrs) {
    if (instr.op == op) fields[instr.slot][instr.field] = true;
  }
  return fields;
}

uint32_t shared_words_for(const ir::Layout& layout, const Limits& limits) {
  return Transposer::Line{kLineLanes}.shared_words(layout) *
         (group_size_of(LaunchKind::Map, limits) / kLineLanes);
}

bool fits_in_group(const ir::Layout& layout, const Limits& limits) {
  const uint32_t words = shared_words_for(layout, limits);
  return words != 0 && words * sizeof(uint32_t) <= most_shared_bytes(limits);
}

class WideMap {
 public:
  explicit WideMap(ThreadFrame& frame)
      : frame_(frame),
        kernel_(frame.source()),
        analysis_(frame),
        written_(fields_under(Op::Write, kernel_)),
        lane_(frame.with(Op::Rem, frame.thread(Type::U32), kLineLanes)) {
    frame.strategy().tiling == Tiling::Flat ? find_place_in_line() : find_place_in_tile();
  }

  void run() {
    const ir::Updates& updates = analysis_.updates;
    Instance instance(frame_, analysis_, site_);
    const Movers all{is_in_full_line_, frame_.apply(Op::Xor, {is_present_, is_in_full_line_})};
    read(instance, false, all);
    instance.copy_body(false);
    for (uint32_t param = 0; param < kernel_.params.size(); param++) {
      if (!updates.is_written(param) || updates.kind(param) == Update::Guarded) continue;
      const bool is_compared = updates.kind(param) == Update::Compared;
      write(instance, param, is_compared ? those_for(differs(instance, param)) : all);
    }
    if (!updates.has_guarded()) return;

    const Movers some =
        those_for(updates.build_guard(frame_, [&](Value value) { return instance.mapped(value); }));
    read(instance, true, some);
    instance.copy_body(true);
    for (uint32_t param = 0; param < kernel_.params.size(); param++) {
      if (updates.kind(param) == Update::Guarded) write(instance, param, some);
    }
  }

 private:
  // Which threads move their elements, and how.
  struct Movers {
    Value together;  // the same throughout a line
    Value alone;
  };

  void find_place_in_line() {
    const Type type = frame_.index_type();
    const Value x = frame_.add(frame_.with(Op::Mul, frame_.group(type), frame_.group_size()),
                               frame_.thread(type));
    settle(x, frame_.argument(frame_.instance_count()), frame_.boolean(true),
           [&](Value at) { return frame_.site_at(at); });
  }

  void find_place_in_tile() {
    const Type type = frame_.index_type();
    const Division tile = frame_.divide(frame_.group(type), frame_.figure(&Geometry::tiles));
    const Value bits = frame_.figure_value(&Geometry::lane_bits);
    const Value thread = frame_.thread(type);
    const Value height = frame_.apply(Op::Shr, {frame_.index(frame_.group_size()), bits});
    const Value line = frame_.apply(Op::Shr, {thread, bits});
    const Value row = frame_.add(frame_.mul(tile.quotient, height), line);
    const Value x =
        frame_.add(frame_.apply(Op::Shl, {frame_.sub(tile.remainder, line), bits}), thread);
    const Value rows =
        frame_.argument(computed(Op::Div, type, {frame_.instance_count(), frame_.space_size(0)}));
    Coordinates position =
        frame_.unravel(below(row, rows), [&](uint32_t axis) { return frame_.space_size(axis); }, 1);
    settle(x, frame_.argument(frame_.space_size(0)), frame_.less(row, rows), [&](Value at) {
      position[0] = at;
      return frame_.site_at(position);
    });
  }

  Value below(Value index, Value end) {
    return frame_.apply(Op::Min, {index, frame_.with(Op::Sub, end, 1)});
  }

  // A tile is narrower than a line only if the space is. Spare threads repeat an instance, so as to
  // reach the barriers, and store nothing.
  void settle(Value x, Value length, Value has_row,
              const std::function<InstanceSite(Value)>& site_at) {
    const Value start = frame_.sub(x, frame_.convert(x.type, lane_));
    const Value last = frame_.apply(Op::Or, {x, frame_.index(kLineLanes - 1)});
    site_ = site_at(below(x, length));
    line_start_ = site_at(start);
    is_present_ = frame_.apply(Op::And, {has_row, frame_.less(x, length)});
    is_in_full_line_ = frame_.apply(Op::And, {has_row, frame_.less(last, length)});
  }

  bool is_aligned() const {
    const Variant& variant = frame_.variant();
    return frame_.strategy().tiling == Tiling::Flat ? variant.aligned : variant.rows_aligned;
  }

  bool transposes(uint32_t param, const std::vector<bool>& fields) const {
    const ir::Layout& layout = kernel_.params[param].layout;
    return is_dense(layout, fields) && needs_transposing(layout, 1, is_aligned()) &&
           fits_in_group(layout, frame_.limits());
  }

  // A line moves together only if enough of its elements change, which a warp can count.
  Movers those_for(Value changes) {
    changes = frame_.apply(Op::And, {changes, is_present_});
    if (frame_.limits().shuffle_width != kLineLanes) return {frame_.boolean(false), changes};
    const Value count =
        frame_.apply(Op::Popcount, {frame_.emit({.op = Op::Ballot, .args = {changes}}, Type::U32)});
    const Value is_crowded = frame_.less(frame_.integer(count.type, kMostLoneMovers), count);
    const Value together = frame_.apply(Op::And, {is_in_full_line_, is_crowded});
    return {together, frame_.apply(Op::And, {changes, frame_.apply(Op::Not, {together})})};
  }

  Value differs(const Instance& instance, uint32_t param) {
    Value any = frame_.boolean(false);
    for (size_t field = 0; field < written_[param].size(); field++) {
      if (!written_[param][field]) continue;
      const Values before = to_words(frame_, {instance.reads[param][field]});
      const Values after = to_words(frame_, {instance.writes[param][field]});
      for (size_t i = 0; i < before.size(); i++) {
        any = frame_.apply(Op::Or, {any, frame_.apply(Op::Ne, {before[i], after[i]})});
      }
    }
    return any;
  }

  Transposer transposer_of(uint32_t param) {
    return {frame_,
            kernel_.params[param].layout,
            {.lanes = kLineLanes, .is_aligned = is_aligned()},
            frame_.with(Op::Div, frame_.thread(Type::U32), kLineLanes),
            lane_};
  }

  Transposer::Columns columns_of(uint32_t param) {
    return {frame_.run_at(param, line_start_, 1), std::identity()};
  }

  // Zeros where the condition fails.
  Values only_if(Value condition, const std::function<Values()>& make) {
    Values made;
    return frame_.branch(
        condition, [&] { return made = make(); },
        [&] {
          Values zeros;
          for (const Value value : made) zeros.push_back(frame_.constant(value.type, 0));
          return zeros;
        });
  }

  uint32_t start_round(uint32_t param) {
    if (std::exchange(has_had_round_, true)) frame_.emit({.op = Op::Barrier});
    return frame_.shared_words(shared_words_for(kernel_.params[param].layout, frame_.limits()));
  }

  // All loads start before the first barrier. An output that is stored whole must be loaded whole.
  void read(Instance& instance, bool guarded, const Movers& movers) {
    std::vector<std::pair<uint32_t, Values>> fetched;
    for (uint32_t param = 0; param < kernel_.params.size(); param++) {
      if ((analysis_.updates.kind(param) == Update::Guarded) != guarded) continue;
      std::vector<bool> wanted = analysis_.updates.fields_read(param);
      for (size_t i = 0; i < wanted.size() && transposes(param, written_[param]); i++) {
        if (!written_[param][i]) wanted[i] = true;
      }
      if (transposes(param, wanted)) {
        fetched.emplace_back(param, only_if(movers.together, [&] {
                               return transposer_of(param).fetch(columns_of(param));
                             }));
      } else if (std::ranges::count(wanted, true) > 0) {
        instance.reads[param] =
            load_own(param, wanted, guarded ? any_of(movers) : frame_.boolean(true));
      }
    }
    for (const auto& each : fetched)
      instance.reads[each.first] = deal(each.first, each.second, movers);
  }

  Value any_of(const Movers& movers) {
    return frame_.apply(Op::Or, {movers.together, movers.alone});
  }

  Values load_own(uint32_t param, const std::vector<bool>& wanted, Value condition) {
    const Values loaded = only_if(condition, [&] {
      Values fields = load(frame_, frame_.run_at(param, site_, 1), wanted).front();
      std::erase(fields, Value{});
      return fields;
    });
    Values element;
    auto next = loaded.begin();
    for (const bool is_wanted : wanted) element.push_back(is_wanted ? *next++ : Value{});
    return element;
  }

  Values deal(uint32_t param, const Values& fetched, const Movers& movers) {
    Transposer transposer = transposer_of(param);
    const uint32_t array = start_round(param);
    frame_.when(movers.together, [&] { transposer.post(array, fetched); });
    frame_.emit({.op = Op::Barrier});
    return frame_.branch(
        movers.together, [&] { return transposer.take(array).front(); },
        [&] { return load_own(param, std::vector(written_[param].size(), true), movers.alone); });
  }

  void write(const Instance& instance, uint32_t param, const Movers& movers) {
    const Values& own = instance.writes[param];
    const bool is_transposed = transposes(param, written_[param]);
    if (is_transposed) {
      Values whole = own;
      for (size_t i = 0; i < own.size(); i++) whole[i] = own[i] ? own[i] : instance.reads[param][i];
      Transposer transposer = transposer_of(param);
      const uint32_t array = start_round(param);
      frame_.when(movers.together, [&] { transposer.give(array, {&whole, 1}); });
      frame_.emit({.op = Op::Barrier});
      transposer.flush(array, columns_of(param), 0, kLineLanes,
                       [&](Value) { return movers.together; });
    }
    frame_.when(is_transposed ? movers.alone : any_of(movers),
                [&] { store(frame_, frame_.run_at(param, site_, 1), {&own, 1}); });
  }

  ThreadFrame& frame_;
  const ir::Kernel& kernel_;
  Analysis analysis_;
  std::vector<std::vector<bool>> written_;
  Value lane_;
  InstanceSite site_;
  InstanceSite line_start_;
  Value is_present_;
  Value is_in_full_line_;
  bool has_had_round_ = false;
};

}  // namespace

bool has_streams_to_transpose(const Profile& profile, bool is_aligned, const Limits& limits) {
  return std::ranges::any_of(profile.dense_streams, [&](const ir::Layout& layout) {
    return needs_transposing(layout, 1, is_aligned) && fits_in_group(layout, limits);
  });
}

std::vector<ir::Layout> densely_moved(const ir::Kernel& kernel) {
  const ir::Updates updates(kernel);
  const auto written = fields_under(Op::Write, kernel);
  std::vector<ir::Layout> layouts;
  for (uint32_t param = 0; param < kernel.params.size(); param++) {
    const ir::Param& stream = kernel.params[param];
    if (stream.role == ir::Role::Scatter || updates.kind(param) == Update::Increment) return {};
    const ir::Layout& layout = stream.layout;
    // Small elements that may seldom move are better off several to a thread.
    if (updates.kind(param) == Update::Guarded && layout.size <= kWidestAccess) continue;
    if (is_dense(layout, updates.fields_read(param)) || is_dense(layout, written[param])) {
      layouts.push_back(layout);
    }
  }
  return layouts;
}

void run_wide_map(ThreadFrame& frame) { WideMap(frame).run(); }

}  // namespace freshet::backend::gpu::schedule
