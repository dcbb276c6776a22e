#include "types.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "particle.h"
#include "support/streams.h"

bool operator==(const Particle& a, const Particle& b) {
  return a.position == b.position && a.kind == b.kind && a.mass == b.mass;
}

bool operator==(const Track& a, const Track& b) {
  return a.tag == b.tag && a.particle == b.particle && std::ranges::equal(a.history, b.history);
}

namespace freshet::test {
namespace {

// Not a multiple of any vector width or group size.
constexpr int kCount = 1031;

template <class T>
void check_widths(const auto& kernel) {
  using T2 = brook::detail::VectorOf<T, 2>;
  using T3 = brook::detail::VectorOf<T, 3>;
  using T4 = brook::detail::VectorOf<T, 4>;
  // Sets bits throughout the type, and leaves room to add without overflow.
  const auto at = [](int i, int k) { return T(int64_t(scramble(4 * i + k)) * 0x10000011 & ~7); };
  const auto p = blank<T>(kCount);
  const auto q = blank<T2>(kCount);
  const auto r = blank<T3>(kCount);
  const auto s = blank<T4>(kCount);
  kernel(upload(tabulate<T>(kCount, [&](int i) { return at(i, 0); })),
         upload(tabulate<T2>(kCount, [&](int i) { return T2(at(i, 0), at(i, 1)); })),
         upload(tabulate<T3>(kCount, [&](int i) { return T3(at(i, 0), at(i, 1), at(i, 2)); })),
         upload(tabulate<T4>(kCount,
                             [&](int i) { return T4(at(i, 0), at(i, 1), at(i, 2), at(i, 3)); })),
         T(5), T3(1, 2, 3), p, q, r, s);
  EXPECT_TRUE(holds(p, [&](int i) { return at(i, 0) + 5; }));
  EXPECT_TRUE(holds(q, [&](int i) { return T2(at(i, 1), at(i, 0)); }));
  EXPECT_TRUE(holds(r, [&](int i) { return T3(at(i, 0) + 1, at(i, 1) + 2, at(i, 2) + 3); }));
  EXPECT_TRUE(holds(s, [&](int i) { return T4(at(i, 3), at(i, 2), at(i, 1), at(i, 0)); }));
}

TEST(Widths, Char) { check_widths<char>(widths_of_char); }
TEST(Widths, UnsignedChar) { check_widths<uchar>(widths_of_uchar); }
TEST(Widths, Short) { check_widths<short>(widths_of_short); }
TEST(Widths, UnsignedShort) { check_widths<ushort>(widths_of_ushort); }
TEST(Widths, Int) { check_widths<int>(widths_of_int); }
TEST(Widths, UnsignedInt) { check_widths<uint>(widths_of_uint); }
TEST(Widths, Long) { check_widths<long>(widths_of_long); }
TEST(Widths, UnsignedLong) { check_widths<ulong>(widths_of_ulong); }
TEST(Widths, Float) { check_widths<float>(widths_of_float); }
TEST(Widths, Double) { check_widths<double>(widths_of_double); }

TEST(Types, Bool) {
  const bool flags[] = {false, true, true, false};
  const auto a = blank<bool>(4);
  a.read(flags);
  const auto r = blank<bool>(4);
  const auto count = blank<int>(4);
  logic(a, upload<int>({0, 0, 256, -1}), true, r, count);
  std::array<uchar, 4> bytes{};
  r.write(bytes.data());
  EXPECT_EQ(bytes, (std::array<uchar, 4>{1, 1, 0, 1}));
  EXPECT_TRUE(holds(count, {0, 1, 2, 1}));
}

TEST(Types, HaveTheirCSpellings) {
  const auto r = blank<unsigned long long>(1);
  spellings(upload<unsigned>({4000000000}), upload<uchar>({255}), upload<long long>({1LL << 40}),
            upload<ushort>({65534}), r);
  EXPECT_TRUE(holds(r, {(1ULL << 40) + 4000000000 - 1 - 2}));
}

TEST(Types, SixteenBitAndWideText) {
  const auto found = blank<int>(4);
  // The last letters match the first in their low bits only.
  find_letters(upload<ushort>({'e', 0x20ac, 'x', 0x100 + 'e'}),
               upload<wchar_t>({L'e', L'x', 0x1f600, 0x10000 + L'e'}), 0x1f600, found);
  EXPECT_TRUE(holds(found, {1 + 4, 2, 8, 0}));
}

TEST(Types, FileScopeConstants) {
  const auto r = blank<float>(5);
  use_constants(upload<int>({0, 1, 2, 3, 4}), r);
  EXPECT_TRUE(holds(r, {31, 31.5, 32.5, 33.5, 35.5}));
}

Particle particle_at(int i) {
  return {float3(i, -i, 0.5F), static_cast<uchar>(i), 1.0 + scramble(i) % 1000};
}

TEST(Structs, KeepCLayoutWhenNestedAndPadded) {
  auto tracks = tabulate<Track>(
      kCount, [](int i) { return Track{char(i % 100), particle_at(i), {1, short(i), 3}}; });
  const auto after = blank<Track>(kCount);
  advance_tracks(upload(tracks), Particle{float3(1, 2, 3), 200, 0.25}, after);
  for (Track& track : tracks) {
    for (int k = 0; k < 3; k++) track.particle.position[k] += k + 1;
    track.particle.mass /= 4;
    track.history[track.tag % 3] = 200;
  }
  EXPECT_TRUE(holds(after, tracks));
}

TEST(Structs, CanBeGatheredAndSelected) {
  const auto r = blank<Particle>(kCount);
  heavier_neighbour(upload(tabulate<Particle>(kCount, particle_at)), r);
  EXPECT_TRUE(holds(r, [](int i) {
    const Particle left = particle_at(std::max(i - 1, 0));
    const Particle right = particle_at(std::min(i + 1, kCount - 1));
    return left.mass > right.mass ? left : right;
  }));
}

TEST(Structs, KeepTheFieldsThatAreNotAssigned) {
  auto particles = tabulate<Particle>(kCount, particle_at);
  const auto r = upload(particles);
  set_kind(9, r);
  for (Particle& particle : particles) particle.kind = 9;
  EXPECT_TRUE(holds(r, particles));
}

TEST(HostVectors, AreUnpaddedAndAlignedLikeTheirComponents) {
  EXPECT_EQ(sizeof(char3), 3);
  EXPECT_EQ(sizeof(float3), 12);
  EXPECT_EQ(sizeof(double2), 16);
  EXPECT_EQ(sizeof(double3), 24);
  EXPECT_EQ(sizeof(ulong4), 32);
  EXPECT_EQ(alignof(float4), alignof(float));
  EXPECT_TRUE(std::is_trivially_copyable_v<float4>);
}

TEST(HostVectors, DefaultToZeroAndConvertToPointers) {
  float4 vector(1);
  const float* components = vector;
  vector.z = 3;
  EXPECT_EQ(std::vector<float>(components, components + 4), (std::vector<float>{1, 0, 3, 0}));
  EXPECT_EQ(int2(), int2(0, 0));
  EXPECT_NE(int2(0, 1), int2(0, 0));
}

TEST(HostVectors, MayLieAtUnalignedAddresses) {
  const auto values = tabulate<double2>(kCount, [](int i) { return double2(i, 0.5); });
  const size_t size = kCount * sizeof(double2);
  std::vector<char> source(size + 1);
  std::vector<char> target(size + 3);
  std::memcpy(&source[1], values.data(), size);
  const auto stream = blank<double2>(kCount);
  stream.read(&source[1]);
  stream.write(&target[3]);
  EXPECT_EQ(std::memcmp(&source[1], &target[3], size), 0);
}

}  // namespace
}  // namespace freshet::test
