#include "grad/checker.h"

#include <algorithm>
#include <numeric>

namespace freshet::test {
namespace {

using Numbers = std::vector<double>;

Numbers joined(const Quantities& streams) {
  Numbers all;
  for (const Quantity& each : streams)
    std::ranges::copy(download(Doubles(each.stream())), std::back_inserter(all));
  return all;
}

double inner(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double largest_gap(const Numbers& a, const Numbers& b) {
  double gap = 0;
  for (size_t i = 0; i < a.size(); i++)
    gap = std::abs(a[i] - b[i]) <= gap ? gap : std::isnan(gap) ? gap : std::abs(a[i] - b[i]);
  return gap;
}

double size_of(const Numbers& numbers) { return 1 + largest_gap(numbers, Numbers(numbers.size())); }

}  // namespace

Doubles random_stream(const Shape& shape, uint64_t seed, double low, double high) {
  const Doubles stream(shape);
  stream.read(tabulate<double>(stream.size(), [&](int i) {
    return low + (high - low) * scramble(seed << 24 | i) / 0x1p32;
  }));
  return stream;
}

testing::AssertionResult has_derivatives(const std::vector<Shape>& shapes, const Program& program,
                                         const Trial& trial) {
  Quantities tangents;
  for (const Shape& shape : shapes)
    tangents.emplace_back(random_stream(shape, 100 + tangents.size()));
  const auto sources_at = [&](double distance) {
    Streams sources;
    for (size_t i = 0; i < shapes.size(); i++) {
      sources.push_back(random_stream(shapes[i], 8 * trial.seed + i, trial.low, trial.high));
      Numbers moved = download(sources[i]);
      const Numbers way = joined({tangents[i]});
      for (size_t k = 0; k < moved.size(); k++) moved[k] += distance * way[k];
      sources[i].read(moved);
    }
    return sources;
  };
  const auto quantities = [](const Streams& streams) {
    return Quantities(streams.begin(), streams.end());
  };
  const auto differences = [&](double step) {
    Numbers slopes = joined(quantities(program(sources_at(step))));
    const Numbers behind = joined(quantities(program(sources_at(-step))));
    for (size_t i = 0; i < slopes.size(); i++) slopes[i] = (slopes[i] - behind[i]) / (2 * step);
    return slopes;
  };

  const Streams sources = sources_at(0);
  Tape tape(trial.budget);
  for (const Doubles& source : sources) stop_gradient(source);  // the program may not read it
  const Quantities targets = quantities(program(sources));
  tape.stop();
  Quantities cotangents;
  for (const Quantity& target : targets)
    cotangents.emplace_back(random_stream(target.stream().shape(), 200 + cotangents.size()));
  const Numbers gradients = joined(tape.vjp(targets, quantities(sources), cotangents));
  const Numbers slopes = joined(tape.jvp(targets, quantities(sources), tangents));
  const double scale = std::max(size_of(slopes), size_of(gradients));

  const double reverse = inner(gradients, joined(tangents));
  const double forward = inner(slopes, joined(cotangents));
  if (!(std::abs(reverse - forward) <= 1e-10 * scale))
    return testing::AssertionFailure()
           << "reverse mode gives " << reverse << ", and forward " << forward;
  const Numbers measured = differences(1e-6);
  const double gap = largest_gap(slopes, measured);
  if (gap <= 1e-6 * scale) return testing::AssertionSuccess();
  if (trial.may_be_rough && largest_gap(measured, differences(3e-7)) > gap / 4)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "a slope is " << gap << " from its central difference";
}

Module module_of(const std::string& source) {
  const Module module(source, {.name = "test.br"});
  EXPECT_TRUE(module.ok()) << module.log() << source;
  return module;
}

testing::AssertionResult kernel_has_derivatives(const std::string& source,
                                                const std::vector<Shape>& shapes,
                                                const Shape& output, const Trial& trial) {
  const Kernel f = module_of(source).kernel("f");
  const auto program = [&](const Streams& in) {
    const Doubles result(output);
    in.size() == 1   ? f(in[0], result)
    : in.size() == 2 ? f(in[0], in[1], result)
                     : f(in[0], in[1], in[2], result);
    return Streams{result};
  };
  return has_derivatives(shapes, program, trial) << '\n' << source;
}

}  // namespace freshet::test
