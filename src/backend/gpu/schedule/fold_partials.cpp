#include "backend/gpu/schedule/fold_partials.h"

#include <algorithm>

#include "backend/gpu/schedule/exchange.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr size_t kMaxCarriedFields = 64;
static_assert(kMaxCarriedFields >= kMaxRunBytes, "LargePartials has no room for a run's result");

const ir::Layout& reduced_layout(const ir::Kernel& reduction) {
  return reduction.params[reduction.reduction->target()].layout;
}

// Whether nearly all of a combination is in arrays of its own by the time that it ends.
bool ends_in_own_arrays(const ir::Kernel& reduction) {
  const std::vector<const ir::Instr*> definitions = ir::definitions(reduction);
  const size_t others =
      std::ranges::count_if(reduction.reduction->combine.yields, [&](Value field) {
        return definitions[field.id] == nullptr || definitions[field.id]->op != Op::ArrayLoad;
      });
  return others <= kMaxCarriedFields;
}

}  // namespace

bool has_large_partials(const ir::Kernel& reduction) {
  return reduced_layout(reduction).fields.size() > kMaxCarriedFields;
}

LargePartials::LargePartials(ThreadFrame& frame, Expander& expander)
    : frame_(frame),
      expander_(expander),
      layout_(reduced_layout(frame.source())),
      words_(divide_up(layout_.size, sizeof(uint32_t))) {
  // Stores cannot become a loop if they overwrite the array that they draw on.
  if (!ends_in_own_arrays(frame.source())) spare_ = new_array();
}

void LargePartials::fetch_later(Value mask) {
  exchange_array_by_memory(frame_, earlier_, later_, mask, frame_.limits());
}

void LargePartials::clear() {
  for_each_word([&](Value i) { frame_.array_store(earlier_, i, frame_.integer(Type::U32, 0)); });
}

void LargePartials::combine() {
  const Values first = fields_in(earlier_);
  put(expander_.combine(first, fields_in(later_)), spare_.value_or(earlier_));
  if (spare_) copy(*spare_, earlier_);
}

uint32_t LargePartials::new_array() { return frame_.kernel().add_array({Type::U32, words_}); }

Values LargePartials::fields_in(uint32_t array) {
  Values image;
  for (uint32_t i = 0; i < words_; i++)
    image.push_back(frame_.array_load(array, frame_.integer(Type::I32, i)));
  return elements_in(frame_, layout_, image).front();
}

void LargePartials::put(const Values& fields, uint32_t array) {
  const Values image = image_of(frame_, layout_, {&fields, 1});
  for (uint32_t i = 0; i < words_; i++)
    frame_.array_store(array, frame_.integer(Type::I32, i), image[i]);
}

void LargePartials::copy(uint32_t from, uint32_t to) {
  for_each_word([&](Value i) { frame_.array_store(to, i, frame_.array_load(from, i)); });
}

void LargePartials::for_each_word(const std::function<void(Value)>& step) {
  const Value first = frame_.integer(Type::I32, 0);
  const Value end = frame_.integer(Type::I32, words_);
  frame_.count(first, end, frame_.integer(Type::I32, 1), step);
}

}  // namespace freshet::backend::gpu::schedule
