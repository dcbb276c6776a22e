// That each optimisation shows in the machine code, and that other processors get code too.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "backend/cpu/emit/module.h"
#include "backend/cpu/group/group.h"
#include "backend/cpu/plugin.h"
#include "cpu/harness.h"

namespace freshet::test {
namespace {

using namespace backend::cpu;
using Code = CpuTest;

// The plug-in holds LLVM's code generator for the host's architecture alone.
std::string foreign_assembly(const Target& target, const std::string& module) {
  const std::string file = fmt::format("{}freshet-{}.ll", testing::TempDir(), getpid());
  std::ofstream(file) << module;
  const std::string command =
      fmt::format("'{0}' -mtriple={1} -mcpu={2} -mattr={3} '{4}' -o '{4}.s'", FRESHET_LLC,
                  target.triple, target.processor, target.features, file);
  EXPECT_EQ(std::system(command.c_str()), 0) << command;
  std::ostringstream text;
  text << std::ifstream(file + ".s").rdbuf();
  for (const char* suffix : {"", ".s"}) std::remove((file + suffix).c_str());
  return text.str();
}

std::string assembly(std::string_view source, const Target& target = kAvx2) {
  KernelPtr kernel = simplified(source);
  if (kernel->group_size != 0) {
    kernel = std::make_shared<ir::Kernel>(gang_kernel(*kernel, {}, target.instruction_set()));
  }
  const Machine machine{target.instruction_set(), [](const std::string&) { return true; }};
  const Blueprint blueprint(*kernel, machine.instructions);
  const std::string module = emit_module(*kernel, blueprint, machine);
  const bool is_native = host_target().triple.starts_with(target.triple.substr(0, 4));
  return is_native ? compile_to_assembly(target, module) : foreign_assembly(target, module);
}

size_t count(const std::string& text, std::string_view word) {
  size_t found = 0;
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) found++;
  return found;
}

TEST_F(Code, KeepsTwoVectorsInFlightAndCanStreamThem) {
  const std::string code =
      assembly("kernel void k(float a<>, float b<>, float s, out float c<>) { c = a + s * b; }");
  EXPECT_EQ(count(code, "vfmadd"), 2);
  EXPECT_EQ(count(code, "vmovnt"), 2);
}

TEST_F(Code, TakesTheNewerFunctionsAVectorAtATime) {
  const std::string code = assembly(R"(kernel void k(float x<>, out float y<>) {
    y = erfc(x) + cbrt(x) + asinh(x) + acosh(x) + atanh(x) + exp10(x) + hypot(x, 2) + rint(x);
  })");
  EXPECT_EQ(count(code, "_ZGVdN8v"), 7 * count(code, "vroundps"));
  EXPECT_GT(count(code, "vroundps"), 0);
}

TEST_F(Code, LoadsEverySecondElementTogether) {
  const auto shuffles = [](const std::string& index) {
    return count(
        assembly("kernel void k(float a[], int n, out float b<>) { b = a[" + index + "]; }"),
        "vshufps");
  };
  EXPECT_GT(shuffles("2 * instance().x"), shuffles("n * instance().x"));
}

TEST_F(Code, ComputesUniformValuesOnce) {
  const std::string code =
      assembly("kernel void k(float a<>, float s, out float b<>) { b = a * sqrt(s); }");
  EXPECT_EQ(count(code, "vsqrtss"), 1);
  EXPECT_EQ(count(code, "vsqrtps"), 0);
}

TEST_F(Code, LoadsNeighboursTogetherAndBroadcastsWhatIsShared) {
  const std::string code =
      assembly(R"(kernel void k(float a[][], float b[][], int n, out float c<>) {
      int x = instance().x, y = instance().y;
      c = 0.0f;
      for (int i = 0; i < n; i++) c += a[y][i] * b[i][(x + 1) % n];
    })");
  // For jammed rows at their ends and in their interior, and for rows left over.
  EXPECT_EQ(count(code, "vbroadcastss\t("), 4 + 4 + 1);
  EXPECT_EQ(count(code, "vinsertps") + count(code, "gather"), 0);
}

TEST_F(Code, KeepsJammedRowsInRegisters) {
  const std::string code =
      assembly(R"(kernel void k(float a[][], float b[][], int n, out float c<>) {
      c = 0.0f;
      for (int i = 0; i < n; i++) c += a[instance().y][i] * b[i][instance().x];
    })");
  EXPECT_EQ(count(code, "32-byte Spill"), 0);
}

TEST_F(Code, HasNoTestInTheInteriorOfARow) {
  const std::string code = assembly(R"(kernel void k(float a[], int n, out float b<>) {
      int x = instance().x;
      b = sqrt(a[x - 1] + a[(x + 1) % n] + a[min(x + 2, n - 1)]);
    })");
  // One copy of the arithmetic has its loads in a block that nothing jumps into or out of.
  const auto is_straight = [&](size_t root) {
    const size_t start = std::max(code.rfind("\tj", root), code.rfind(":\n", root));
    const std::string block = code.substr(start, root - start);
    return count(block, "vaddps") == 4 && count(block, "vmovups\t") == 2 &&
           count(block, "cmp") == 0;
  };
  EXPECT_TRUE(is_straight(code.find("vsqrtps")) || is_straight(code.rfind("vsqrtps"))) << code;
}

TEST_F(Code, ComparesNoColumnsInTheInteriorOfARow) {
  const std::string code = assembly(R"(kernel void k(float a<>, int n, out float b<>) {
      b = instance().x < n ? sqrt(a) : a;
    })");
  // Each copy of the body takes two vectors, and only that for the ends blends them.
  EXPECT_EQ(count(code, "vsqrtps"), 4) << code;
  EXPECT_EQ(count(code, "vblendvps"), 2) << code;
}

TEST_F(Code, LoadsTogetherByAFlatIndex) {
  const std::string code = assembly(R"(kernel void k(float a[], int n, out float b<>) {
      int y = instance().x / n, x = instance().x % n;
      b = a[(y - 1) * n + x];
    })");
  EXPECT_EQ(count(code, "vinsertps") + count(code, "gather"), 0);
}

TEST_F(Code, TransposesVectorsByShuffles) {
  const std::string code = assembly("kernel void k(float4 a<>, out float b<>) { b = dot(a, a); }");
  EXPECT_EQ(count(code, "vinsertps") + count(code, "vperm"), 0);
}

TEST_F(Code, DividesByMultiplying) {
  const std::string code = assembly("kernel void k(int a<>, int n, out int b<>) { b = a % n; }");
  EXPECT_EQ(count(code, "div"), 1);
  EXPECT_EQ(count(code, "vdivsd"), 1);
  const std::string wide = assembly("kernel void k(long a<>, long n, out long b<>) { b = a / n; }");
  EXPECT_EQ(count(wide, "divq"), 1);
}

TEST_F(Code, FillsTheRegistersOfEachProcessor) {
  const std::string_view map = R"(
    kernel void k(float3 a<>, float t[], int n, out float b<>, out int s[]) {
      int x = instance().x;
      float cells[4];
      for (int i = 0; i < 4; i++) cells[i] = t[x + i] + t[(int)a.y];
      float v = sin(a.x) + cells[x % n];
      while (v > 1.0f) v = max(v * 0.5f, a.z - 20.0f);
      if (v < 0.0f) s[x] = x / n;
      b = v;
    })";
  const std::string_view sum = "reduce void k(float a<>, reduce float r<>) { r += a; }";
  const std::string_view group = R"(
    Attribute[GroupSize(64, 1, 1)] kernel void k(float a<>, out float s[], out ulong n[]) {
      shared float cells[64];
      cells[instanceInGroup().x] = exp(a) + log(shuffleXor(a, 1));
      syncGroup();
      atomicAdd(s[popcount(ballot(a > 0.0f))], cells[63 - instanceInGroup().x]);
      atomicMax(n[0], mulhi((ulong)a, (ulong)clz((uint)a)));
    })";
  const std::vector<std::tuple<Target, std::string, std::string>> cases = {
      {kSse, "_ZGVbN4v_sinf", "\taddps"},
      {kAvx2, "_ZGVdN8v_sinf", "%ymm"},
      {kAvx512, "_ZGVeN16v_sinf", "%zmm"},
      {kNeon, "_ZGVnN4v_sinf", ".4s"}};
  for (const auto& [target, sine, vectors] : cases) {
    EXPECT_EQ(count(assembly(map, target), sine), 2) << target.processor;  // ends and interior
    EXPECT_GT(count(assembly(sum, target), vectors), 0) << target.processor;
    EXPECT_GT(count(assembly(group, target), vectors), 0) << target.processor;
  }
}

TEST_F(Code, FallsBackOnScalarMathematics) {
  const KernelPtr kernel = simplified("kernel void k(float a<>, out float b<>) { b = tanh(a); }");
  const Machine machine{kSse.instruction_set(), [](const std::string&) { return false; }};
  const Blueprint blueprint(*kernel, machine.instructions);
  const std::string code = compile_to_assembly(kSse, emit_module(*kernel, blueprint, machine));
  EXPECT_EQ(count(code, "\ttanhf"), blueprint.lanes);
}

TEST_F(Code, ReportsWhatLlvmRejects) {
  EXPECT_THROW(compile_to_object(kAvx2, "define nonsense"), backend::Error);
  EXPECT_THROW(LoadedObject("not an object file"), backend::Error);
}

}  // namespace
}  // namespace freshet::test
