// That each optimisation shows in the machine code, and that other processors get code too.
#include "backend/cpu/emit/module.h"
#include "backend/cpu/plugin.h"
#include "cpu/harness.h"

namespace freshet::test {
namespace {

using namespace backend::cpu;
using Code = CpuTest;

std::string assembly(std::string_view source, const Target& target = kAvx2) {
  const KernelPtr kernel = simplified(source);
  const Machine machine{target.instruction_set(), [](const std::string&) { return true; }};
  const Blueprint blueprint(*kernel, machine.instructions);
  return compile_to_assembly(target, emit_module(*kernel, blueprint, machine));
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
  EXPECT_EQ(count(code, "vbroadcastss\t("), 6 + 1);  // for rows in stacks, and those left over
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
}

TEST_F(Code, FillsTheRegistersOfEachProcessor) {
  const std::string_view map = R"(
    kernel void k(float3 a<>, float t[], int n, out float b<>, out int s[]) {
      int x = instance().x;
      float cells[4];
      for (int i = 0; i < 4; i++) cells[i] = t[x + i] + t[(int)a.y];
      float v = exp(a.x) + cells[x % n];
      while (v > 1.0f) v = max(v * 0.5f, a.z - 20.0f);
      if (v < 0.0f) s[x] = x / n;
      b = v;
    })";
  const std::string_view sum = "reduce void k(float a<>, reduce float r<>) { r += a; }";
  const std::vector<std::tuple<Target, std::string, std::string>> cases = {
      {kSse, "_ZGVbN4v_expf", "\taddps"},
      {kAvx2, "_ZGVdN8v_expf", "%ymm"},
      {kAvx512, "_ZGVeN16v_expf", "%zmm"},
      {kNeon, "_ZGVnN4v_expf", ".4s"}};
  for (const auto& [target, exponential, vectors] : cases) {
    EXPECT_EQ(count(assembly(map, target), exponential), 1) << target.processor;
    EXPECT_GT(count(assembly(sum, target), vectors), 0) << target.processor;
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
