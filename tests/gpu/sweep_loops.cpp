#include "gpu/sweep_loops.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>

#include "backend/survey.h"
#include "ir/simplify.h"
#include "ir/splice.h"
#include "support/stencil_form.h"

namespace freshet::test {
namespace {

constexpr std::string_view kHeat = R"(
  kernel void heat(float a[][], out float b<>) {
    int x = instance().x, y = instance().y;
    b = 0.2f * (a[y][x] + a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1]);
  })";

constexpr std::string_view kNinePoint = R"(
  kernel void nine(double a[][], int step, out double b<>) {
    int x = instance().x, y = instance().y;
    double sum = step;
    for (int j = -1; j <= 1; j++) for (int i = -1; i <= 1; i++) sum = sum * 0.5 + a[y + j][x + i];
    b = sum;
  })";

constexpr std::string_view kGuarded = R"(
  kernel void guarded(double a[][], double kept<>, int step, out double b<>) {
    int x = instance().x, y = instance().y;
    b = kept;
    if (y != 0 || step % 3 == 0) b = (a[y][x] + 3 * a[y + 1][x - 1] + step) * 0.1;
  })";

constexpr std::string_view kFenced = R"(
  kernel void fenced(int a[][], int kept<>, int step, out int b<>) {
    int x = instance().x, y = instance().y;
    bool is_inside = (uint)(y - 1) < 40u && x > 2 && y != 3 * step + 20;
    b = is_inside ? a[y - 1][x] * 3 + a[y + 1][x + 1] : kept;
  })";

constexpr std::string_view kLife = R"(
  kernel void life(uchar a[][], int w, int h, out uchar b<>) {
    int x = instance().x, y = instance().y, n = 0;
    for (int j = -1; j <= 1; j++)
      for (int i = -1; i <= 1; i++) n = n * 3 + a[(y + j + h) % h][(x + i + w) % w];
    b = n;
  })";

constexpr std::string_view kPotts = R"(
  kernel void potts(uint2 a[][], uint seed<>, int w, int h, int step,
                    out uint2 b<>, out uint next_seed<>) {
    int x = instance().x, y = instance().y;
    uint2 around = a[(y + h - 1) % h][x] * 3u + a[(y + 1) % h][x] * 5u +
                   a[y][(x + w - 1) % w] * 7u + a[y][(x + 1) % w];
    next_seed = seed * 1664525u + 1013904223u;
    for (int i = 0; i < 4; i++) around = (around ^ around >> 7u) * 9u + next_seed;
    uint2 own = a[y][x];
    b = ((x + y + step) & 1) != 0 ? around : own;
  })";

constexpr std::string_view kPush = R"(
  kernel void push(float p[][], float2 v<>, float k<>, out float2 next<>) {
    int x = instance().x, y = instance().y;
    next = v - k * float2(p[y][x + 1] - p[y][x], p[y + 1][x] - p[y][x]);
  })";

constexpr std::string_view kSqueeze = R"(
  kernel void squeeze(float2 v[][], float p<>, out float next<>) {
    int x = instance().x, y = instance().y;
    next = p - 0.1f * (v[y][x].x - v[y][x - 1].x + v[y][x].y - v[y - 1][x].y);
  })";

constexpr std::string_view kLeapfrog = R"(
  kernel void leap(float before<>, float now[][], out float next<>) {
    int x = instance().x, y = instance().y;
    next = now[y - 2][x] + now[y + 2][x] + now[y][x - 2] + now[y][x + 2] - before;
  })";

constexpr std::string_view kDrift = R"(
  kernel void drift(short a[][], int w, out short b<>) {
    int x = instance().x, y = instance().y;
    b = a[y - 1][(x + 5) % w] * 3 + a[y - 3][(x + 1) % w] + x * y;
  })";

// Its neighbours see a value that follows from the position, and one that is the same everywhere.
constexpr std::string_view kPaint = R"(
  struct Cell { int count; char mark; double level; };
  kernel void paint(int seed, out Cell c<>) {
    c.count = instance().x + 3 * instance().y;
    c.mark = seed;
    c.level = instance().x;
  })";

constexpr std::string_view kOddments = R"(
  struct Cell { int count; char mark; double level; };
  kernel void odd(Cell a[][], int2 table[], out Cell b<>) {
    int x = instance().x, y = instance().y;
    int near[3];
    near[0] = a[y - 1][x + 1].count;
    near[1] = a[y][x - 1].count + table[2].x;
    near[2] = a[y + 1][x].mark + table[y & 63].y;
    near[(uint)near[0] % 3u] += x;
    int2 far = table[near[1] & 63];
    b.count = near[(uint)near[2] % 3u] + far.x;
    b.mark = a[y][x + 1].mark + far.y;
    b.level = a[y + 1][x - 1].level;
    if (far.x > 0) b.level = b.level / 3 + table[x & 63].x;
  })";

constexpr std::string_view kLine = R"(
  kernel void line(float a[], out float b<>) {
    int x = instance().x;
    b = 0.3f * (a[x - 2] + a[x]) - 0.4f * a[x + 1];
  })";

constexpr std::string_view kCube = R"(
  kernel void cube(int a[][][], int d, out int b<>) {
    int x = instance().x, y = instance().y, z = instance().z;
    b = a[z][y][x - 1] * 3 + a[z][y - 1][x] * 5 + a[(z + 1) % d][y + 1][x + 1] * 7 +
        a[(z + d - 1) % d][y][x] + z;
  })";

constexpr std::string_view kFlock = R"(
  struct Bird { int f[7]; short age; char mood; uint seed; };
  struct Air { int f[8]; };
  struct Land { int f[6]; };
  kernel void flock(Bird a[][], int3 v[][], Air air<>, Land land<>,
                    out Bird b<>, out int3 w<>, out Air next<>) {
    int x = instance().x, y = instance().y;
    for (int q = 0; q < 7; q++) b.f[q] = a[y + q % 3 - 1][x + q / 3 - 1].f[6 - q] * 3 + air.f[q];
    for (int q = 0; q < 8; q++) next.f[q] = air.f[7 - q] + q;
    b.age = a[y][x + 1].age + land.f[4];
    b.mood = a[y - 1][x].mood + v[y][x - 1].z;
    b.seed = a[y][x].seed * 5u + 1u;
    w = v[y + 1][x + 1] * 7 + b.f[2];
  })";

constexpr std::string_view kLattice = R"(
  struct Node { int f[7]; };
  const int DX[7] = {0, 1, -1, 0, 0, 1, -1}, DY[7] = {0, 0, 0, 1, -1, 1, 0};
  const int DZ[7] = {0, 0, 1, 0, -1, 0, 1};
  kernel void lattice(Node a[][][], int w, out Node b<>) {
    int x = instance().x, y = instance().y, z = instance().z;
    for (int q = 0; q < 7; q++) {
      if (x - DX[q] >= 0 && x - DX[q] < w) b.f[q] = a[z - DZ[q]][y - DY[q]][x - DX[q]].f[q] * 3;
      else b.f[q] = a[z][y][x].f[6 - q] + q;
    }
  })";

StencilLoop repeated(int steps, const std::function<StencilCall(int)>& call) {
  StencilLoop loop;
  for (int step = 0; step < steps; step++) loop.push_back(call(step));
  return loop;
}

int32_t extent(const plan::Shape& space, uint32_t axis) {
  return static_cast<int32_t>(space.extents[axis]);
}

const KernelPointer& compiled(std::string_view source) {
  static std::map<std::string_view, KernelPointer> kernels;
  KernelPointer& kernel = kernels[source];
  if (!kernel) kernel = compile(source);
  return kernel;
}

const ir::Param& param_of(const ir::Kernel& kernel, uint32_t operand) {
  return *std::ranges::find_if(kernel.params, [&](const ir::Param& param) {
    return param.role != ir::Role::Scalar && param.binding == operand;
  });
}

ir::Kernel stencil_of(const StencilCall& call, const plan::Shape& space) {
  const std::vector<int64_t> scalars(call.scalars.begin(), call.scalars.end());
  uint64_t congruent = 0;
  for (size_t i = 0; i < call.streams.size(); i++) {
    congruent |= uint64_t{std::islower(call.streams[i]) != 0} << i;
  }
  return stencil_form(*compiled(call.source), space.extents, congruent, scalars.data());
}

// The same elements in an array that is wider along all axes but the last.
Bytes padded(const Bytes& bytes, const plan::Shape& space, uint32_t margin) {
  const size_t size = bytes.size() / space.count();
  const size_t row = space.extents[0] * size;
  Bytes wide;
  for (size_t n = 0; n * row < bytes.size(); n++) {
    const size_t skipped_rows = n / space.extents[1] * margin;
    wide.resize((n + skipped_rows) * (row + margin * size));
    wide.insert(wide.end(), &bytes[n * row], &bytes[n * row] + row);
  }
  return wide;
}

// Padding inside an element may hold anything.
Bytes fields_of(const Bytes& bytes, const ir::Layout& layout) {
  Bytes fields;
  for (size_t start = 0; start < bytes.size(); start += layout.size) {
    for (const auto [type, offset] : layout.fields) {
      const uint8_t* field = &bytes[start + offset];
      fields.insert(fields.end(), field, field + size_of(type));
    }
  }
  return fields;
}

}  // namespace

StencilLoop heat(int steps) {
  return repeated(steps, [](int) { return StencilCall{kHeat, "aa"}; });
}

StencilLoop nine_point(int steps) {
  return repeated(steps, [](int step) { return StencilCall{kNinePoint, "aa", {step}}; });
}

StencilLoop fenced(int steps) {
  StencilLoop loop = guarded(steps);
  for (StencilCall& call : loop) call.source = kFenced;
  return loop;
}

StencilLoop guarded(int steps) {
  return repeated(steps, [](int step) { return StencilCall{kGuarded, "aka", {step}}; });
}

StencilLoop life(int steps, const plan::Shape& space) {
  return repeated(
      steps, [&](int) { return StencilCall{kLife, "aa", {extent(space, 0), extent(space, 1)}}; });
}

StencilLoop potts(int steps, const plan::Shape& space) {
  return repeated(steps, [&](int step) {
    return StencilCall{kPotts, "asas", {extent(space, 0), extent(space, 1), step}};
  });
}

StencilLoop wave(int steps) {
  return repeated(steps, [](int step) {
    return step % 2 == 0 ? StencilCall{kPush, "pvkv"} : StencilCall{kSqueeze, "vpp"};
  });
}

StencilLoop leapfrog(int steps) {
  return repeated(steps, [](int step) {
    return StencilCall{kLeapfrog, std::string("abcab").substr(step % 3, 3)};
  });
}

StencilLoop drift(int steps, const plan::Shape& space) {
  return repeated(steps, [&](int) { return StencilCall{kDrift, "aa", {extent(space, 0)}}; });
}

StencilLoop oddments(int steps) {
  return repeated(steps, [](int step) {
    return step == 0 ? StencilCall{kPaint, "a", {5}} : StencilCall{kOddments, "aTa"};
  });
}

StencilLoop line(int steps) {
  return repeated(steps, [](int) { return StencilCall{kLine, "aa"}; });
}

StencilLoop cube(int steps, const plan::Shape& space) {
  return repeated(steps, [&](int) { return StencilCall{kCube, "aa", {extent(space, 2)}}; });
}

StencilLoop flock(int steps) {
  return repeated(steps, [](int) { return StencilCall{kFlock, "avilavi"}; });
}

StencilLoop lattice(int steps, const plan::Shape& space) {
  return repeated(steps, [&](int) { return StencilCall{kLattice, "aa", {extent(space, 0)}}; });
}

Sweep::Sweep(StencilLoop loop, const plan::Shape& space) : loop_(std::move(loop)), space_(space) {
  const auto operand_for = [&](char stream, bool is_written) {
    const auto found = std::ranges::find_if(operands_, [&](Operand each) {
      return each.stream == stream && each.is_written == is_written;
    });
    const auto number = static_cast<int16_t>(found - operands_.begin());
    if (found == operands_.end()) operands_.push_back({stream, is_written});
    return number;
  };
  std::deque<ir::Kernel> stencils;
  std::vector<const ir::Kernel*> stages;
  std::vector<ir::Tap> taps;
  std::map<char, int16_t> writers;
  for (const StencilCall& call : loop_) {
    stages.push_back(&stencils.emplace_back(stencil_of(call, space)));
    for (uint32_t i = 0; i < call.streams.size(); i++) {
      const char stream = call.streams[i];
      ir::Tap tap;
      if (param_of(*stages.back(), i).role == ir::Role::Output) {
        writers[stream] = static_cast<int16_t>(taps.size());
      } else if (writers.contains(stream)) {
        tap.from = writers[stream];
      } else {
        tap.operand = operand_for(stream, false);
      }
      taps.push_back(tap);
    }
  }
  for (const auto& [stream, tap] : writers) taps[tap].store = operand_for(stream, true);
  kernel_ = std::make_shared<const ir::Kernel>(ir::simplify(ir::splice(stages, taps)));
}

plan::Shape Sweep::shape_of(char stream) const {
  return std::islower(stream) != 0 ? space_ : shape({64});
}

// A stream starts with the numbers that it is given in the first call that reads it.
void Sweep::step_plainly(std::map<char, Bytes>& first, std::map<char, Bytes>& last) const {
  const auto interpreter = backend::survey_check().devices.front().open();
  for (const StencilCall& call : loop_) {
    const KernelPointer& kernel = compiled(call.source);
    std::vector<Box> boxes;
    for (char stream : call.streams) boxes.push_back({shape_of(stream)});
    Problem problem;
    problem.add(kernel, space_, boxes, call.scalars);
    for (uint32_t i = 0; i < boxes.size(); i++) {
      if (last.contains(call.streams[i])) problem.set(i, last[call.streams[i]]);
    }
    const Bytes arena = problem.run(*interpreter);
    for (uint32_t i = 0; i < boxes.size(); i++) {
      const ir::Param& param = param_of(*kernel, i);
      const Bytes bytes = problem.operand(arena, 0, i, boxes[i].shape.count() * param.layout.size);
      if (param.role != ir::Role::Output) first.emplace(call.streams[i], bytes);
      last[call.streams[i]] = bytes;
    }
  }
}

void Sweep::expect_as_stepped(backend::Device& device, uint32_t margin) const {
  std::map<char, Bytes> first;
  std::map<char, Bytes> last;
  step_plainly(first, last);

  std::vector<Box> boxes;
  for (const auto [stream, is_written] : operands_) {
    boxes.push_back({shape_of(stream), is_written ? 0 : margin, is_written ? 0 : margin % 2});
  }
  std::vector<int32_t> scalars;
  for (const StencilCall& call : loop_) std::ranges::copy(call.scalars, back_inserter(scalars));
  Problem problem;
  problem.add(kernel_, space_, boxes, scalars);
  for (uint32_t i = 0; i < boxes.size(); i++) {
    if (operands_[i].is_written) continue;
    problem.set(i, padded(first.at(operands_[i].stream), boxes[i].shape, margin));
  }

  const Bytes arena = problem.run(device, plan::LaunchKind::Sweep);
  for (uint32_t i = 0; i < boxes.size(); i++) {
    if (!operands_[i].is_written) continue;
    const ir::Layout& layout = param_of(*kernel_, i).layout;
    const Bytes& stepped = last.at(operands_[i].stream);
    const Bytes want = fields_of(stepped, layout);
    const Bytes got = fields_of(problem.operand(arena, 0, i, stepped.size()), layout);
    const size_t agreeing = std::ranges::mismatch(got, want).in1 - got.begin();
    EXPECT_EQ(agreeing, got.size()) << "the first byte that differs in " << operands_[i].stream;
  }
}

}  // namespace freshet::test
