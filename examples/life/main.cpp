// Grows the R-pentomino, five cells that stay restless for long, and draws their trails.
//   freshet run examples/life/life.br examples/life/main.cpp -- [SIZE [GENERATIONS [PNG]]]
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include "../picture.h"
#include "life.h"

namespace {

using Cell = std::pair<int, int>;

// The same rule by another method, which visits only the living and their neighbours.
std::set<Cell> successors(const std::set<Cell>& living, int size) {
  std::map<Cell, int> blocks;
  for (const Cell& cell : living) {
    for (int i = 0; i < 9; i++) {
      blocks[{(cell.first + i % 3 - 1 + size) % size, (cell.second + i / 3 - 1 + size) % size}]++;
    }
  }
  std::set<Cell> next;
  for (const auto& [cell, block] : blocks) {
    if (block == 3 || (block == 4 && living.contains(cell))) next.insert(cell);
  }
  return next;
}

Picture board_of(const std::set<Cell>& living, int size) {
  Picture board(size, size);
  for (const auto& [x, y] : living) board.at(x, y) = 1;
  return board;
}

}  // namespace

int main(int argc, char** argv) {
  const int size = argc > 1 ? std::atoi(argv[1]) : 160;
  const int generations = argc > 2 ? std::atoi(argv[2]) : 560;
  if (size < 3 || size > 4096 || generations < 1) {
    std::fprintf(stderr, "usage: life [SIZE [GENERATIONS [PNG]]], with a size from 3 to 4096\n");
    return 2;
  }
  const int mid = size / 2;
  std::set<Cell> living = {
      {mid, mid - 1}, {mid + 1, mid - 1}, {mid - 1, mid}, {mid, mid}, {mid, mid + 1}};
  const auto cells = board_of(living, size).to_stream();
  const auto trail = stream::create<uchar>(size, size);

  // A gather shows what its stream held before the call, so one stream is enough.
  for (int i = 0; i < generations; i++) generation(cells, trail, size, cells, trail);

  const auto counts = stream::create<int>(size, size);
  widen(cells, counts);
  int population = 0;
  total(counts, population);
  std::printf("after %d generations, %d cells are alive\n", generations, population);

  for (int i = 0; i < generations; i++) living = successors(living, size);
  if (Picture(cells).pixels != board_of(living, size).pixels ||
      population != static_cast<int>(living.size())) {
    std::fprintf(stderr, "WRONG: the host finds another pattern, of %zu cells\n", living.size());
    return 1;
  }

  const auto pixels = stream::create<uchar>(2 * size, 2 * size);
  magnify(trail, pixels);
  const Palette glow = gradient({{10, 15, 30}, {20, 70, 110}, {40, 160, 150}, {255, 255, 220}});
  return save_picture(argc > 3 ? argv[3] : "life.png", pixels, glow) ? 0 : 1;
}
