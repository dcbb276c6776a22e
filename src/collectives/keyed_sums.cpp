// Sums by key and weighted histograms. They are plain calls of the kernels in keyed_sums.br, so
// they fuse, split over ranks and have derivatives as any kernel with atomics does.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "collectives/binning.h"
#include "collectives/operator.h"
#include "freshet/collectives.h"
#include "runtime/record/call.h"
#include "runtime/record/handles.h"

namespace freshet::collectives {
namespace {

using lang::Scalar;

class KeyedSum {
 public:
  KeyedSum(const Operand& items, Binning binning, const Operand& weights, const Operand& sums)
      : items_(items),
        binning_(std::move(binning)),
        weights_(weights),
        sums_(sums),
        weight_(weights.numbers_or_vectors()),
        sum_(sums.numbers_or_vectors()) {
    require_room(weight_, sum_);
    weights.require_count_of(items);
    if (!weights.view->shape.is_congruent(items.view->shape))
      refuse(fmt::format("'{}' must have the shape of '{}'", weights.name, items.name));
  }

  void record() const {
    if (sums_.count() == 0) return;
    if (items_.count() == 0)
      return call(fmt::format("freshet_sum_of_none<{}>", sum_.name), Argument{sums_.view});
    is_real(sum_.scalar) ? add_reals() : add_integers();
  }

 private:
  void add_integers() const {
    const lang::Type& tally = made_of(std::max(sum_.scalar, Scalar::Int));
    const stream tallies = zeros(tally);
    over_items("freshet_add_integers", tally.name, tallies);
    call(fmt::format("freshet_deliver_integers<{}, {}>", sum_.name, tally.name), tallies, shape(),
         Argument{sums_.view});
  }

  void add_reals() const {
    const lang::Type& peak = made_of(Scalar::Int);
    const lang::Type& limb = made_of(Scalar::Long);
    const uint32_t limb_count = sum_.scalar == Scalar::Double ? 3 : 2;
    const int32_t bits = 62 - static_cast<int32_t>(std::bit_width(items_.count()));
    const stream peaks = zeros(peak);
    const stream strays = zeros(sum_);
    const stream limbs = zeros(limb, limb_count);
    const std::string types = fmt::format("{}, {}", sum_.name, peak.name);
    const std::string with_limbs = fmt::format("{}, {}, {}", types, limb.name, limb_count);
    over_items("freshet_survey", types, peaks, strays);
    over_items("freshet_add_limbs", with_limbs, peaks, bits, limbs);
    call(fmt::format("freshet_deliver_limbs<{}>", with_limbs), peaks, strays, limbs, bits, shape(),
         Argument{sums_.view});
  }

  const lang::Type& made_of(Scalar scalar) const { return *lang::numeric_type(scalar, sum_.width); }

  int4 shape() const {
    const auto& extents = sums_.view->shape.extents;
    return int4(extents[0], extents[1], extents[2], extents[3]);
  }

  // So many rows of one for each bin.
  stream zeros(const lang::Type& type, uint32_t rows = 1) const {
    const auto bins = static_cast<uint32_t>(sums_.count());
    return runtime::stream_beside(sums_.view, type.size, {{bins, rows, 1, 1}, rows > 1 ? 2U : 1U});
  }

  template <class... Rest>
  void over_items(std::string_view kernel, std::string_view types, const Rest&... rest) const {
    call(fmt::format("{}<{}, {}, {}>", kernel, binning_.template_arguments, weight_.name, types),
         Argument{items_.view}, Argument{nullptr, binning_.rule.data(), binning_.rule.size()},
         Argument{weights_.view}, rest...);
  }

  template <class Value>
  static Argument argument_for(const Value& value) {
    return brook::detail::argument(value);
  }
  static Argument argument_for(const Argument& argument) { return argument; }

  template <class... Values>
  static void call(std::string entry, const Values&... values) {
    const std::array arguments = {argument_for(values)...};
    runtime::call(Program::of_library("keyed_sums.br").kernel(std::move(entry)), arguments);
  }

  Operand items_;
  Binning binning_;
  Operand weights_;
  Operand sums_;
  const lang::Type& weight_;
  const lang::Type& sum_;
};

template <class Level>
void weigh_between(View* items, Level low, Level high, View* weights, View* sums) {
  const Operand in{"items", items};
  const Operand by{"weights", weights};
  const Operand out{"sums", sums};
  Job::perform("histogram", {in, by}, {out}, [&](Job& /*job*/) {
    KeyedSum(in, Binning::between(in, low, high, out), by, out).record();
  });
}

}  // namespace
}  // namespace freshet::collectives

namespace freshet::detail {

void sum_by_key(View* keys, View* values, View* sums) {
  using namespace collectives;
  const Operand in{"keys", keys};
  const Operand by{"values", values};
  const Operand out{"sums", sums};
  Job::perform("sum_by_key", {in, by}, {out},
               [&](Job& /*job*/) { KeyedSum(in, Binning::by_value(in, out), by, out).record(); });
}

void histogram(View* items, double low, double high, View* weights, View* sums) {
  collectives::weigh_between(items, low, high, weights, sums);
}

void histogram(View* items, long double low, long double high, View* weights, View* sums) {
  collectives::weigh_between(items, low, high, weights, sums);
}

}  // namespace freshet::detail
