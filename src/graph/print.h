// Graphs as text. Extents and boxes are written as in a program, slowest first.
//
//   v1 = heat(v0) over <64, 64>
//   v2 = set(v1[0:1, 0:64]) over <1, 64>
//   kept: v2
#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"

namespace freshet::graph {

std::string print(const ir::Shape& shape);
// With this in place of its routine's name.
std::string print(const Graph& graph, const Node& node, std::string_view name);
std::string print(const Graph& graph);

}  // namespace freshet::graph
