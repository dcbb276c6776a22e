#include "runtime/ranks/distributor.h"

#include <fmt/format.h>

#include <cstring>
#include <ranges>

#include "backend/gpu/schedule/fold_order.h"
#include "runtime/process/large_stack.h"
#include "runtime/process/timers.h"
#include "runtime/ranks/contents.h"

namespace freshet::runtime {
namespace {

using graph::kNone;
using split::Range;
using split::Step;

constexpr uint64_t kMaxFilledBytes = 128 << 20;
constexpr std::string_view kReads = "reads a stream of shape";

split::Team team_of(const World& world, split::TreeKind trees) {
  return {world.ranks(), world.mode == SplitMode::Always, trees,
          trees == split::TreeKind::Gpu ? backend::gpu::schedule::keeps_fold_order : nullptr};
}

Spread& spread_of(Value& value) {
  if (value.spread == nullptr) value.spread = new Spread;
  return *value.spread;
}

std::span<const uint64_t> byte_hashes_of(const Value& value) {
  return value.spread != nullptr ? value.spread->byte_hashes : std::span<const uint64_t>();
}

// The outputs of the calls whose results nobody reads or holds.
std::vector<uint32_t> unseen_outputs(const graph::Graph& graph, std::span<Value* const> values) {
  std::vector<bool> is_read(values.size());
  std::vector<uint32_t> unseen;
  for (const graph::Node& node : std::views::reverse(graph.nodes)) {
    const auto is_seen = [&](const graph::Use& use) {
      return use.writes != kNone && (is_read[use.writes] || values[use.writes]->references > 1);
    };
    const bool is_lost = std::ranges::none_of(graph.uses_of(node), is_seen);
    for (const graph::Use& use : graph.uses_of(node)) {
      if (is_lost && use.writes != kNone) unseen.push_back(use.writes);
      if (use.reads != kNone) is_read[use.reads] = true;
    }
  }
  return unseen;
}

template <class Visit>
void for_each_local(const split::RankGraph& graph, Step step, Visit&& visit) {
  if (step.kind == Step::Kind::Call) {
    for (const graph::Use& use : graph.calls.uses_of(graph.calls.nodes[step.index])) {
      if (use.reads != kNone) visit(use.reads);
      if (use.writes != kNone) visit(use.writes);
    }
    return;
  }
  const split::Exchange& exchange = graph.exchanges[step.index];
  for (const auto& [peer, span] : exchange.sends) visit(span.local);
  if (step.kind == Step::Kind::Pack) return;
  for (const auto& [peer, span] : exchange.receives) visit(span.local);
  for (const auto& [from, to] : exchange.moves) {
    visit(from.local);
    visit(to.local);
  }
}

}  // namespace

Distributor::Distributor(World& world, split::TreeKind trees, backend::Device& device,
                         Timeline& timeline, Store& store, Queue& queue, Ledger& ledger)
    : world_(world),
      device_(device),
      timeline_(timeline),
      store_(store),
      queue_(queue),
      ledger_(ledger),
      splitter_(team_of(world, trees), world.rank()),
      exchanger_(world, device, timeline, store, queue, ledger) {
  ledger.ranks = world.ranks();
  constexpr std::array kDevices = {"runs on the CPU", "runs on a GPU", "runs on the interpreter"};
  world.agreement.note({kDevices[static_cast<size_t>(trees)]});
  world.agreement.note(
      {world.mode == SplitMode::Always ? "splits all streams" : "splits large ones"});
  queue.divert_to(window_, [this](std::string_view reason) { end_job(reason); });
}

void Distributor::end_job(std::string_view reason) const {
  world_.link.end_job(fmt::format("rank {}: {}", world_.rank(), reason));
}

template <class Work>
void Distributor::or_end_job(Work&& work) {
  try {
    work();
  } catch (const std::exception& error) {
    end_job(error.what());
  }
}

void Distributor::note_recorded() {
  note_calls();
  // Its stream has only now taken the value.
  std::vector<Value*> shared;
  if (!window_.graph.nodes.empty()) {
    for (const graph::Use& use : window_.graph.uses_of(window_.graph.nodes.back())) {
      if (use.writes != kNone && window_.values[use.writes]->stays_whole)
        shared.push_back(window_.values[use.writes]);
    }
  }
  for (Value* value : shared) make_whole(*value);
  if (window_.is_full() || filled_bytes_ > kMaxFilledBytes) run_window();
}

void Distributor::note_calls() {
  while (noted_ < window_.graph.nodes.size()) note_call(window_.graph.nodes[noted_++]);
}

void Distributor::note_call(const graph::Node& node) {
  const graph::Graph& graph = window_.graph;
  Hash details;
  for (const graph::Use& use : graph.uses_of(node)) {
    const graph::View view = graph.view_of(node, use);
    details.add(uint64_t{use.reads} << 32 | use.writes);
    details.add(view.box.origin);
    details.add(view.box.shape.extents);
    details.add(view.whole);
    if (use.reads != kNone && is_split(*window_.values[use.reads]))
      details.add(window_.values[use.reads]->spread->origin);
    Spread* const spread = use.reads != kNone ? window_.values[use.reads]->spread : nullptr;
    details.add(spread != nullptr ? std::exchange(spread->numbers_hash, 0) : 0);
    if (use.makes_value()) store_.drop_spread(*window_.values[use.writes]);  // it may be renewed
  }
  if (node.routine->has_code()) {
    const auto [known, is_new] = code_hashes_.try_emplace(node.routine->id);
    if (is_new) known->second = hash_of_code(*node.routine->code());
    details.add(known->second);
    note_arguments(node, node.routine->code()->params, details);
  } else {
    if (node.routine->collective != nullptr)
      details.add(hash_of_meaning(*node.routine->collective));
    note_arguments(node, known_params(*node.routine), details);
    pass_on_byte_hashes(node);
  }
  world_.agreement.note({"calls", node.routine->name, node.space, details.value()});
}

// Field by field, since the padding of a struct may hold anything.
void Distributor::note_arguments(const graph::Node& node, std::span<const ir::Param> params,
                                 Hash& details) {
  const graph::Graph& graph = window_.graph;
  for (const ir::Param& param : params) {
    if (param.role == ir::Role::Scalar) {
      for (const auto [type, offset] : param.layout.fields) {
        uint64_t bits = 0;
        std::memcpy(&bits, graph.scalars_of(node) + param.binding + offset, size_of(type));
        details.add(bits);
      }
    } else if (const uint32_t read = graph.uses_of(node)[param.binding].reads; read != kNone) {
      Value& value = *window_.values[read];
      if (byte_hashes_of(value).size() == param.layout.size)
        details.add(hash_of_fields(std::exchange(value.spread->byte_hashes, {}), param.layout));
    }
  }
}

// To where the structs go, until a kernel reads them there.
void Distributor::pass_on_byte_hashes(const graph::Node& node) {
  const auto uses = window_.graph.uses_of(node);
  const uint32_t source = port_of_moved_elements(*node.routine);
  if (source == kNone || !uses.back().makes_value()) return;
  for (const uint32_t read : {uses[source].reads, uses.back().reads}) {
    if (read == kNone || byte_hashes_of(*window_.values[read]).empty()) continue;
    const std::span<const uint64_t> hashes = byte_hashes_of(*window_.values[read]);
    std::vector<uint64_t>& merged = spread_of(*window_.values[uses.back().writes]).byte_hashes;
    merged.resize(hashes.size());
    std::ranges::transform(merged, hashes, merged.begin(), Hash::of_pair);
  }
}

void Distributor::run_window() {
  filled_bytes_ = 0;
  if (window_.graph.nodes.empty()) return;
  note_calls();
  world_.agreement.note({"waits for a result"});
  const graph::Node& last = window_.graph.nodes.back();
  const graph::Routine* const unchecked = last.routine->can_fail ? last.routine : nullptr;
  std::vector<Value*> outputs;
  for (const graph::Use& use : window_.graph.uses_of(last)) {
    if (unchecked != nullptr && use.writes != kNone)
      outputs.emplace_back(window_.values[use.writes])->references++;
  }
  or_end_job([&] {
    run(split_window());
    if (unchecked != nullptr) check_last_call(*unchecked, outputs);
  });
  for (Value* output : outputs) store_.release(output);
  if (world_.agreement.is_overdue()) world_.agreement.meet();
}

// Takes over the window's values, and their parts, as the first locals.
split::RankGraph Distributor::split_window() {
  const graph::Graph graph = window_.close(locals_);
  noted_ = 0;
  std::vector<split::Array> arrays;
  split::Possessions own;
  for (const Value* value : locals_) {
    arrays.push_back({value->shape, value->element_bytes,
                      value->spread != nullptr ? value->spread->holding : split::Holding()});
    own.locals.push_back({value->shape, value->element_bytes});
    own.is_blank.push_back(!is_split(*value) && !value->is_stored() && !value->is_pending &&
                           value->recipe == nullptr);
  }
  own.parts.resize(arrays.size());
  for (size_t number = 0; number < arrays.size(); number++) {
    Spread* const spread = locals_[number]->spread;
    if (spread == nullptr) continue;
    own.parts[number] = {kNone, spread->frame, spread->is_filled};
    if (spread->part == nullptr) continue;
    own.parts[number].local = locals_.size();
    own.locals.push_back({spread->part->shape, spread->part->element_bytes});
    locals_.push_back(std::exchange(spread->part, nullptr));
  }
  split::RankGraph result =
      with_large_stack([&] { return splitter_.split(graph, arrays, std::move(own)); });
  for (const auto& [shape, bytes] : std::span(result.locals).subspan(locals_.size()))
    locals_.push_back(store_.make(shape, bytes));
  must_run_.assign(locals_.size(), false);
  if (is_timing()) {
    for (const uint32_t value : unseen_outputs(graph, locals_))
      must_run_[result.parts[value].local != kNone ? result.parts[value].local : value] = true;
  }
  hand_out_parts(result, arrays);
  note_detours(result.detours);
  if (shows_plans() && world_.rank() == 0)
    fmt::print(stderr, "freshet: rank 0 of {}\n{}", world_.ranks(), print(result));
  return result;
}

// To the values that outlive the window. Another library's memory may change at any time, so no
// copy of that is kept.
void Distributor::hand_out_parts(const split::RankGraph& graph,
                                 std::span<const split::Array> arrays) {
  for (size_t number = 0; number < arrays.size(); number++) {
    Value& value = *locals_[number];
    const auto [local, frame, is_filled] = graph.parts[number];
    const split::Holding& holding = arrays[number].holding;
    const bool needs_none =
        holding.is_whole && (!is_filled || value.is_shared || value.stays_whole);
    std::vector<uint64_t> byte_hashes;
    if (value.spread != nullptr) byte_hashes = std::move(value.spread->byte_hashes);
    if (value.references == 1 || needs_none) {
      store_.drop_spread(value);
      if (!byte_hashes.empty()) spread_of(value).byte_hashes = std::move(byte_hashes);
      continue;
    }
    if (value.spread == nullptr) value.spread = new Spread{world_.agreement.hash() + number};
    *value.spread = {value.spread->origin, holding, frame, is_filled};
    value.spread->byte_hashes = std::move(byte_hashes);
    if (local == kNone) continue;
    Value& part = *(value.spread->part = locals_[local]);
    part.references++;
    if (!part.is_stored()) part.is_worth_storing |= value.is_worth_storing || value.is_demanded;
  }
}

// Each local is let go after its last step, so that the planner may fuse it away or reuse its
// memory.
void Distributor::run(const split::RankGraph& graph) {
  std::vector<uint32_t> last_steps(locals_.size(), kNone);
  for (uint32_t step = 0; step < graph.steps.size(); step++)
    for_each_local(graph, graph.steps[step], [&](uint32_t local) { last_steps[local] = step; });
  for (size_t local = 0; local < locals_.size(); local++) {
    if (last_steps[local] == kNone) store_.release(std::exchange(locals_[local], nullptr));
  }
  std::vector<uint32_t> unflushed;
  for (uint32_t number = 0; number < graph.steps.size(); number++) {
    const Step step = graph.steps[number];
    if (step.kind == Step::Kind::Call) {
      const graph::Node& node = graph.calls.nodes[step.index];
      record(graph, node);
      for (const graph::Use& use : graph.calls.uses_of(node)) {
        if (use.writes == kNone) continue;
        unflushed.push_back(use.writes);
        if (must_run_[use.writes] && queue_.demand(*locals_[use.writes])) queue_.flush();
      }
    } else {
      // A later step will read those that are still here.
      for (const uint32_t local : std::exchange(unflushed, {})) {
        if (locals_[local] != nullptr && locals_[local]->is_pending) queue_.demand(*locals_[local]);
      }
      const split::Exchange& exchange = graph.exchanges[step.index];
      step.kind == Step::Kind::Pack ? exchanger_.pack(exchange, locals_)
                                    : exchanger_.deliver(exchange, locals_);
    }
    for_each_local(graph, step, [&](uint32_t local) {
      if (last_steps[local] == number && locals_[local] != nullptr)
        store_.release(std::exchange(locals_[local], nullptr));
    });
    if (step.kind == Step::Kind::Deliver && graph.exchanges[step.index].reframes)
      store_.release_unused();
    if (!queue_.is_empty() && queue_.is_full()) queue_.flush();
  }
  locals_.clear();
}

void Distributor::record(const split::RankGraph& graph, const graph::Node& node) {
  std::vector<Binding> bindings;
  for (const graph::Use& use : graph.calls.uses_of(node)) {
    const Binding& binding =
        bindings.emplace_back(Binding{use.reads != kNone ? locals_[use.reads] : nullptr,
                                      use.writes != kNone ? locals_[use.writes] : nullptr,
                                      use.view != kNone ? &graph.calls.views[use.view] : nullptr});
    if (binding.reads != nullptr && binding.reads->recipe != nullptr) queue_.demand(*binding.reads);
  }
  std::copy_n(graph.calls.scalars_of(node), node.routine->scalar_words * sizeof(uint64_t),
              queue_.record_here(*node.routine, node.space, bindings));
}

void Distributor::note_detours(std::span<const split::Detour> detours) {
  for (const auto& [routine, why, sent, received] : detours)
    ledger_.detours[{routine->name, why}].add(sent, received);
}

// Of a value that every rank gets whole.
void Distributor::note_detour(const Value& value, const std::string& name, std::string_view why) {
  const uint64_t own = own_elements(value.shape, world_.rank()).count() * value.element_bytes;
  ledger_.detours[{name, why}].add(own * (world_.ranks() - 1), value.bytes - own);
}

// A write out of range on one rank is an error of the call on all of them.
void Distributor::check_last_call(const graph::Routine& routine, std::span<Value* const> outputs) {
  queue_.flush();
  const std::string reason = world_.first_of(queue_.scatter_watch().settle_lone_call());
  const auto is_spoiled = [](const Value* output) { return output->marks.has_error(); };
  if (reason.empty() || std::ranges::any_of(outputs, is_spoiled)) return;
  const MarkRef mark = kernel_failure(routine.name, reason);
  for (Value* output : outputs) output->marks.add(mark);
}

Value& Distributor::at_hand(Value& value) {
  if (window_.owes(value)) run_window();
  if (!is_split(value)) return value;
  value.is_worth_storing |= value.spread->part != nullptr && value.spread->part->recipe != nullptr;
  value.was_wanted = true;
  return value.spread->part != nullptr ? *value.spread->part : nothing_;
}

void Distributor::make_whole(Value& value) {
  if (value.window_number != kNone) run_window();
  if (is_split(value)) {
    world_.agreement.note({"lends a stream of shape", {}, value.shape, value.spread->origin});
    const uint64_t first =
        value.spread->frame.begin * split::Grid::of(value.shape.extents).row_length;
    const split::Delivery delivery{
        world_.ranks(), [&](uint32_t rank) { return own_elements(value.shape, rank); },
        [&](uint32_t) { return Range{0, static_cast<int64_t>(value.shape.count())}; }};
    const auto span = [](uint32_t local, Range range, uint64_t start) {
      return split::Span{local, range.begin - start, static_cast<uint64_t>(range.count())};
    };
    split::Exchange exchange{.is_collective = true};
    delivery.for_each_sent(world_.rank(), [&](uint32_t peer, Range range) {
      exchange.sends.push_back({peer, span(1, range, first)});
    });
    delivery.for_each_received(world_.rank(), [&](uint32_t peer, Range range, Range) {
      if (peer != world_.rank()) return exchange.receives.push_back({peer, span(0, range, 0)});
      exchange.moves.push_back({span(1, range, first), span(0, range, 0)});
    });
    note_detour(value, "sharing or reshaping", "that takes the whole stream");
    const std::array values = {&value, value.spread->part};
    or_end_job([&] {
      exchanger_.pack(exchange, values);
      exchanger_.deliver(exchange, values);
    });
  } else if (value.spread != nullptr && value.spread->numbers_hash != 0) {
    world_.agreement.note({kReads, {}, value.shape, value.spread->numbers_hash});
  }
  store_.drop_spread(value);
}

Range Distributor::own_elements(const plan::Shape& shape, uint32_t rank) const {
  const split::Grid grid = split::Grid::of(shape.extents);
  return split::own_rows(grid.rows, rank, world_.ranks()) * grid.row_length;
}

// A host that has all elements also has the halo.
Distributor::Share Distributor::share_of_new(Value& value, bool host_has_all) {
  if (!window_.graph.nodes.empty()) filled_bytes_ += value.bytes / world_.ranks();
  world_.agreement.note({kReads, {}, value.shape, host_has_all ? 1U : 0U});
  const split::Grid grid = split::Grid::of(value.shape.extents);
  const split::Halo margin = splitter_.margin(grid.rows);
  const split::Halo halo = host_has_all && !margin.wraps ? margin : split::Halo();
  const Range frame = split::rows_with(halo, grid.rows, world_.rank(), world_.ranks());
  value.spread = new Spread{world_.agreement.hash(), {.is_whole = false, .halo = halo}, frame};
  if (frame.is_empty()) return {nothing_, 0};
  value.spread->part = store_.make(split::shape_of_part(value.shape, frame), value.element_bytes);
  return {*value.spread->part, static_cast<uint64_t>(frame.begin * grid.row_length)};
}

void Distributor::note_contents(Value& value, const std::byte* elements, bool are_structs) {
  if (world_.ranks() == 1) return;
  const std::span all(elements, value.bytes);
  if (are_structs) {
    spread_of(value).byte_hashes = hash_each_byte(all, value.element_bytes);
  } else if (is_split(value)) {
    world_.agreement.note({kReads, {}, value.shape, hash_of_numbers(all)});
  } else {
    spread_of(value).numbers_hash = hash_of_numbers(all);
  }
}

void Distributor::download(Value& value, Range elements, std::byte* to) {
  if (elements.is_empty()) return;
  Value& own = at_hand(value);
  if (is_split(value))
    elements =
        elements - value.spread->frame.begin * split::Grid::of(value.shape.extents).row_length;
  const uint64_t bytes = elements.count() * value.element_bytes;
  if (!own.is_stored() && !own.is_pending && own.recipe == nullptr) {
    std::memset(to, 0, bytes);
    return;
  }
  or_end_job([&] {
    exchanger_.bring_to_device(own);
    device_.download(to, own.device + elements.begin * value.element_bytes, bytes,
                     timeline_.ticket(own.used));
  });
  ledger_.stats.transfers++;
  ledger_.stats.bytes_downloaded += bytes;
}

void Distributor::download(Value& value, std::byte* to) {
  world_.agreement.note({"writes a stream of shape", {}, value.shape, value.spread->origin});
  const Range own = own_elements(value.shape, world_.rank());
  std::byte* const held = to + own.begin * value.element_bytes;
  download(value, own, held);
  const split::Delivery delivery{
      world_.ranks(), [&](uint32_t rank) { return own_elements(value.shape, rank); },
      [&](uint32_t) { return Range{0, static_cast<int64_t>(value.shape.count())}; }};
  world_.deliver(delivery, value.element_bytes, held, to, ledger_);
  note_detour(value, "write", "every host gets all of it; write_own gives each its own rows");
}

}  // namespace freshet::runtime
