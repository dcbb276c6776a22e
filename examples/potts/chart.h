// Draws energy against temperature, above a row of lattices.
#pragma once

#include <cmath>
#include <cstdio>
#include <string_view>
#include <vector>

#include "../picture.h"

struct Reading {
  double temperature;
  double energy;   // per site
  Picture corner;  // of the lattice
};

class Chart {
 public:
  static constexpr int kTile = 128;  // the side of a lattice's picture

  // A dashed line marks the temperature `marked`.
  Chart(const std::vector<Reading>& readings, double marked)
      : coldest_(readings.front().temperature), hottest_(readings.back().temperature) {
    fill(0, 0, picture_.width, picture_.height, kPaper);
    draw_axes();
    for (int y = kTop; y < kBottom; y += 10) fill(column(marked), y, 2, 5, kRed);
    write(column(marked) + 8, kTop + 6, "Tc", kRed);
    for (const Reading& reading : readings) {
      fill(column(reading.temperature) - 3, row(reading.energy) - 3, 7, 7, kTeal);
    }
    for (int i = 0; i < kTiles; i++) {
      draw_tile(kLeft + i * (kTile + kGap), readings[(2 * i + 1) * readings.size() / (2 * kTiles)]);
    }
  }

  bool save(const char* path) const {
    return save_picture(path, picture_.to_stream(),
                        {{38, 70, 83},
                         {42, 157, 143},
                         {233, 196, 106},
                         {244, 162, 97},
                         {200, 75, 60},
                         {240, 235, 220},
                         {255, 255, 255}});
  }

 private:
  // The first six colours are also those of the spins.
  static constexpr int kInk = 0, kTeal = 1, kRed = 4, kFaint = 5, kPaper = 6;
  static constexpr int kTiles = 4, kGap = 8;
  static constexpr int kLeft = 44, kTop = 28, kBottom = 268;
  static constexpr int kWidth = kTiles * (kTile + kGap) - kGap;
  static constexpr double kMostEnergy = 1.2;

  int column(double temperature) const {
    return kLeft + static_cast<int>(kWidth * (temperature - coldest_) / (hottest_ - coldest_));
  }

  static int row(double energy) {
    return kBottom - static_cast<int>((kBottom - kTop) * std::fmin(energy / kMostEnergy, 1));
  }

  void fill(int left, int top, int width, int height, int colour) {
    for (int y = top; y < top + height; y++) std::fill_n(&picture_.at(left, y), width, colour);
  }

  // A glyph is five rows of three dots, so each octal digit is a row.
  void write(int left, int top, std::string_view text, int colour = kInk) {
    constexpr std::string_view kLetters = "0123456789.ETc";
    constexpr int kGlyphs[] = {075557, 026227, 071747, 071717, 055711, 074717, 074757,
                               071111, 075757, 075717, 000002, 074647, 072222, 000747};
    for (const char letter : text) {
      const int glyph = kGlyphs[kLetters.find(letter)];
      for (int dot = 0; dot < 15; dot++) {
        if ((glyph >> (14 - dot) & 1) != 0)
          fill(left + dot % 3 * 2, top + dot / 3 * 2, 2, 2, colour);
      }
      left += 8;
    }
  }

  void write_centred(int x, int y, double number) {
    char text[16];
    std::snprintf(text, sizeof text, "%.2f", number);
    write(x - 15, y - 5, text);
  }

  void draw_axes() {
    for (int i = 0; i <= 6; i++) {
      const double energy = kMostEnergy * i / 6;
      fill(kLeft, row(energy), kWidth, 1, i == 0 ? kInk : kFaint);
      write_centred(kLeft - 24, row(energy), energy);
      const double temperature = coldest_ + (hottest_ - coldest_) * i / 6;
      fill(column(temperature), kBottom, 1, 5, kInk);
      write_centred(column(temperature), kBottom + 14, temperature);
    }
    write(kLeft - 15, 6, "E");
    write(kLeft + kWidth + 10, kBottom - 5, "T");
  }

  void draw_tile(int left, const Reading& reading) {
    const int top = kBottom + 34;
    const int side = reading.corner.width;
    for (int y = 0; y < kTile; y++) {
      for (int x = 0; x < kTile; x++) {
        picture_.at(left + x, top + y) = reading.corner.at(x * side / kTile, y * side / kTile);
      }
    }
    write_centred(left + kTile / 2, top + kTile + 12, reading.temperature);
  }

  double coldest_;
  double hottest_;
  Picture picture_{kLeft + kWidth + 24, kBottom + kTile + 60};
};
