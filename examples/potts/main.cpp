// Quenches a Potts lattice from a random state and draws the domains that grow.
//   freshet run examples/potts/potts.br examples/potts/main.cpp -lpng -- [SIZE [SWEEPS [PNG]]]
#include <png.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <string_view>
#include <vector>

#include "potts.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kStates = 6;
constexpr double kTemperature = 0.6;  // domains melt at 0.807
constexpr uchar kPalette[kStates][3] = {{38, 70, 83},   {42, 157, 143}, {233, 196, 106},
                                        {244, 162, 97}, {200, 75, 60},  {240, 235, 220}};

class Lattice {
 public:
  explicit Lattice(int size)
      : size_(size),
        spins_(stream::create<uchar>(size, size)),
        next_(stream::create<uchar>(size, size)) {
    for (int i = 0; i < 4; i++) odds_[i] = 65536 * std::exp(-(i + 1) / kTemperature);
    melt(kStates, spins_);
  }

  // Offers every site a move, `count` times.
  void sweep(int count) {
    for (int i = 0; i < 2 * count; i++) {
      metropolis(spins_, size_, kStates, odds_, step_++, next_);
      streamSwap(spins_, next_);
    }
    spins_.finish();
  }

  long unlike_pairs() const {
    const auto energies = stream::create<long>(size_, size_);
    site_energy(spins_, size_, energies);
    long twice = 0;
    total(energies, twice);
    return twice / 2;
  }

  std::vector<uchar> colours() const {
    std::vector<uchar> sites(spins_.size());
    spins_.write(sites.data());
    return sites;
  }

 private:
  int size_;
  Stream<uchar> spins_;
  Stream<uchar> next_;
  uint4 odds_;
  int step_ = 0;
};

long count_unlike_pairs(const std::vector<uchar>& sites, size_t size) {
  long pairs = 0;
  for (size_t i = 0; i < sites.size(); i++) {
    pairs += sites[i] != sites[i - i % size + (i + 1) % size];
    pairs += sites[i] != sites[(i + size) % sites.size()];
  }
  return pairs;
}

bool write_picture(const char* path, const std::vector<uchar>& sites, int size) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = image.height = size;
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = kStates;
  if (png_image_write_to_file(&image, path, 0, sites.data(), 0, kPalette)) return true;
  std::fprintf(stderr, "cannot write %s: %s\n", path, image.message);
  return false;
}

int default_size(const Device& device) {
  if (std::string_view(device.getType()) == "cal") return 4096;
  return std::string_view(device.getBackend()) == "check" ? 256 : 1024;
}

}  // namespace

int main(int argc, char** argv) {
  const Device& device = *useDevices(nullptr, 0, nullptr);
  const int size = argc > 1 ? std::atoi(argv[1]) : default_size(device);
  // Unless told how many sweeps to make, stop after a few seconds.
  const int most_sweeps = argc > 2 ? std::atoi(argv[2]) : 20000;
  const double most_seconds = argc > 2 ? INFINITY : 3;
  const char* picture = argc > 3 ? argv[3] : "potts.png";
  if (size < 4 || size % 2 != 0 || most_sweeps < 1) {
    std::fprintf(stderr, "usage: potts [EVEN_SIZE [SWEEPS [PNG]]]\n");
    return 2;
  }
  std::printf("%d-state Potts lattice, %d x %d, on %s (%s)\n", kStates, size, size,
              device.getName(), device.getBackend());

  Lattice lattice(size);
  const long pairs_before = lattice.unlike_pairs();
  lattice.sweep(1);  // compiles the kernel, outside the timing
  int sweeps = 0;
  double seconds = 0;
  for (const auto start = Clock::now(); sweeps < most_sweeps && seconds < most_seconds;) {
    const int batch = std::min(50, most_sweeps - sweeps);
    lattice.sweep(batch);
    sweeps += batch;
    seconds = std::chrono::duration<double>(Clock::now() - start).count();
  }
  const long pairs = lattice.unlike_pairs();
  const double sites = 1.0 * size * size;
  std::printf("%d sweeps in %.2f s: %.0f million site updates a second\n", sweeps, seconds,
              sweeps * sites / seconds / 1e6);
  std::printf("energy per site fell from %.3f to %.3f\n", pairs_before / sites, pairs / sites);

  const std::vector<uchar> colours = lattice.colours();
  if (pairs >= pairs_before || pairs != count_unlike_pairs(colours, size)) {
    std::fprintf(stderr, "WRONG: the energy should fall, and agree with the host's count\n");
    return 1;
  }
  if (!write_picture(picture, colours, size)) return 1;
  std::printf("wrote %s\n", picture);
}
