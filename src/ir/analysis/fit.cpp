#include "ir/analysis/fit.h"

#include <algorithm>
#include <vector>

namespace freshet::ir {
namespace {

constexpr size_t kMaxCandidateLines = 8;

double volume_of(const IndexPiece& piece) {
  double volume = 1;
  for (const Interval range : piece.box) volume *= static_cast<double>(range.count());
  return volume;
}

// The position that moves the index most is its axis, and the first counter its step. Whatever
// else moves it widens the offsets.
Subscript line_of(const IndexPiece& piece) {
  Subscript line{.offsets = piece.index.offsets, .divisor = piece.index.divisor};
  const auto rise = [&](uint32_t i) {
    return std::abs(piece.index.slopes[i]) * (piece.box[i].count() - 1);
  };
  for (uint32_t axis = 1; axis < kMaxRank; axis++) {
    if (rise(axis) > rise(line.axis)) line.axis = axis;
  }
  for (uint32_t i = 0; i < kLinearVariables; i++) {
    const int64_t slope = piece.index.slopes[i];
    if (i == line.axis) {
      line.scale = slope;
    } else if (i >= kMaxRank && line.step == 0 && slope != 0) {
      line.step = slope;
      line.trips = piece.box[i].count();
      line.offsets = line.offsets + slope * piece.box[i].low;
    } else {
      line.offsets = line.offsets + piece.box[i] * slope;
    }
  }
  return line;
}

// Both are exact. Between the places where either meets an edge they are straight, and so equal if
// they are at both ends.
bool agrees(const IndexPiece& piece, const Subscript& line, int64_t extent) {
  const Subscript own = line_of(piece);
  if (!own.is_exact() || (own.scale != 0 && own.axis != line.axis)) return false;
  if (own.scale != 0 && std::max(own.divisor, line.divisor) > 1 &&
      (own.scale != line.scale || own.divisor != line.divisor || own.offsets != line.offsets)) {
    return false;
  }
  const Interval positions = piece.box[line.axis];
  const Interval wanted = line.indices(positions);
  const Interval allowed =
      line.border == Border::None ? Interval::below(extent) : Interval{1 - extent, 2 * extent - 2};
  if (line.border != Border::Clamp && !allowed.contains(wanted)) return false;

  const auto agrees_at = [&](int64_t position) {
    const Interval there = Interval::of(std::clamp(position, positions.low, positions.high));
    return brought_inside(own.indices(there).low, extent, Border::Clamp) ==
           brought_inside(line.indices(there).low, extent, line.border);
  };
  for (const Subscript& each : {own, line}) {
    if (each.scale == 0) continue;
    for (const int64_t edge : {int64_t{0}, extent - 1, extent}) {
      const int64_t near = (edge * each.divisor - each.offsets.low) / each.scale;
      if (!agrees_at(near - 1) || !agrees_at(near) || !agrees_at(near + 1)) return false;
    }
  }
  return agrees_at(positions.low) && agrees_at(positions.high);
}

// From the largest pieces. A piece that is one position wide shows no slope, and may be a shift.
std::vector<Subscript> candidate_lines(std::span<const IndexPiece> pieces, uint32_t axis) {
  std::vector<const IndexPiece*> largest;
  for (const IndexPiece& piece : pieces) largest.push_back(&piece);
  std::ranges::stable_sort(largest, std::greater(),
                           [](const auto* each) { return volume_of(*each); });
  std::vector<Subscript> lines;
  const auto add = [&](const Subscript& line) {
    if (lines.size() < kMaxCandidateLines && std::ranges::count(lines, line) == 0)
      lines.push_back(line);
  };
  for (const IndexPiece* piece : largest) {
    const Subscript line = line_of(*piece);
    if (line.scale == 0 && line.is_exact() && piece->box[axis].is_single()) {
      add(Subscript::shift(axis, line.indices({}).low - piece->box[axis].low));
    }
    add(line);
  }
  return lines;
}

// The line, with offsets that are wide enough for every piece.
Subscript widened(Subscript line, std::span<const IndexPiece> pieces) {
  std::optional<Interval> offsets;
  for (const IndexPiece& piece : pieces) {
    Linear rest = piece.index;
    if (rest.divisor != line.divisor) {
      rest = Linear::of(rest.bounds(piece.box) * line.divisor);
    }
    rest.slopes[line.axis] -= line.scale;
    const Interval needed = rest.numerators(piece.box);
    offsets = offsets.value_or(needed).hull(needed);
  }
  return {.axis = line.axis, .scale = line.scale, .offsets = *offsets, .divisor = line.divisor};
}

}  // namespace

Subscript fit_subscript(std::span<const IndexPiece> pieces, uint32_t axis, int64_t extent) {
  if (pieces.empty()) return Subscript::shift(axis, 0);
  const std::vector<Subscript> lines = candidate_lines(pieces, axis);
  // Borders that turn back cost most, so they come last.
  for (const Border border :
       {Border::None, Border::Clamp, Border::Wrap, Border::Mirror, Border::Reflect}) {
    for (Subscript line : lines) {
      line.border = border;
      const auto fits = [&](const IndexPiece& piece) { return agrees(piece, line, extent); };
      if (line.is_exact() && std::ranges::all_of(pieces, fits)) return line;
    }
  }

  Subscript best = lines.front();
  if (std::ranges::any_of(pieces, [&](const IndexPiece& each) { return line_of(each) != best; })) {
    const auto width = [](const Subscript& line) { return line.offsets.count() / line.divisor; };
    best = widened(Subscript::shift(axis, 0), pieces);
    for (const Subscript& line : lines) {
      if (const Subscript wide = widened(line, pieces); width(wide) < width(best)) best = wide;
    }
  }
  const auto stays_inside = [&](const IndexPiece& piece) {
    return Interval::below(extent).contains(piece.index.bounds(piece.box));
  };
  best.border = std::ranges::all_of(pieces, stays_inside) ? Border::None : Border::Clamp;
  const bool says_nothing = best.scale == 0 && best.offsets.contains(Interval::below(extent));
  return says_nothing ? Subscript::any(extent) : best;
}

}  // namespace freshet::ir
