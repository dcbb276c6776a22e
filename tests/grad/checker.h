// Compares both modes with each other, and with central differences, along one random direction.
#pragma once

#include <freshet/module.h>
#include <freshet/tape.h>

#include <functional>

#include "support/streams.h"

namespace freshet::test {

using Doubles = brook::Stream<double>;
using Streams = std::vector<Doubles>;
// From its sources, which it may change or swap, to its targets.
using Program = std::function<Streams(Streams)>;

// Each text is a case of its own, since on a GPU each takes seconds to compile.
using TestOfText = testing::TestWithParam<std::string>;

struct Trial {
  double low = -1;  // of the sources' elements
  double high = 1;
  uint64_t seed = 1;
  size_t budget = 0;
  // For a program that may lie close to a jump, or be too steep for differences.
  bool may_be_rough = false;
};

testing::AssertionResult has_derivatives(const std::vector<Shape>& sources, const Program& program,
                                         const Trial& trial = {});

// Fails the test if the source has errors. Its name is "test.br", and its lines count from 1.
Module module_of(const std::string& source);
// Of the module's kernel "f", called with the sources and then a new stream of this shape.
testing::AssertionResult kernel_has_derivatives(const std::string& source,
                                                const std::vector<Shape>& sources,
                                                const Shape& output, const Trial& trial = {});

Doubles random_stream(const Shape& shape, uint64_t seed, double low = -1, double high = 1);

}  // namespace freshet::test
