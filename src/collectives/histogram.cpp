#include <fmt/core.h>

#include <array>

#include "collectives/binning.h"
#include "freshet/collectives.h"

namespace freshet::collectives {
namespace {

void count(Job& job, const Operand& items, const Binning& binning, const Operand& counts) {
  counts.require_words();
  if (counts.count() == 0) return;
  if (items.count() == 0) return Job::clear(counts.view);
  // Items are read by position, so any domain will do. But clearing the counts must not change
  // them.
  const std::array given = {
      items.view->stream == counts.view->stream ? job.copy_of(items) : Passed::read(items.view),
      job.to_overwrite(counts), Passed::constant(binning.rule.data(), binning.rule.size())};
  const std::string entry = fmt::format("freshet_count<{}>", binning.template_arguments);
  job.record({.kind = Collective::Kind::Histogram, .choices = entry}, entry, given,
             [entry](Expander& expander) {
               const Program program = Program::of_library("histogram.br");
               const Line& from = expander.line(0);
               const Line& to = expander.line(1);
               expander.run_with(program.kernel("freshet_zero"), to.shape, {to});
               expander.run_with(program.kernel(entry), from.shape,
                                 {from, expander.given()[2], to});
             });
}

template <class Level>
void count_between(View* items, Level low, Level high, View* counts) {
  const Operand in{"items", items};
  const Operand out{"counts", counts};
  Job::perform("histogram", {in}, {out},
               [&](Job& job) { count(job, in, Binning::between(in, low, high, out), out); });
}

}  // namespace
}  // namespace freshet::collectives

namespace freshet::detail {

void histogram(View* items, View* counts) {
  using namespace collectives;
  const Operand in{"items", items};
  const Operand out{"counts", counts};
  Job::perform("histogram", {in}, {out},
               [&](Job& job) { count(job, in, Binning::by_value(in, out), out); });
}

void histogram(View* items, double low, double high, View* counts) {
  collectives::count_between(items, low, high, counts);
}

void histogram(View* items, long double low, long double high, View* counts) {
  collectives::count_between(items, low, high, counts);
}

}  // namespace freshet::detail
