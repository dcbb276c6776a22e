// Building as projects for Brook+ and BrookGPU do.
#include "sandbox.h"

namespace freshet::test {
namespace {

using OldBuilds = Sandbox;

constexpr const char* kRoot = FRESHET_BIN_DIR "/..";

TEST_F(OldBuilds, BrookPlusFindsItsSdkUnderBrookroot) {
  write("k.BR", R"(#include "limit.h"
kernel void copy(int a<>, out int b<>) { b = min(a, LIMIT); }
int seed(void) { return 0129; })");
  write("inc/limit.h", "#define LIMIT 11\n");
  write("main.cpp", R"(#include "brook/stream.h"
void clear(struct float4* pixel) { memset(&pixel->x, 0, sizeof(float)); fflush(stdout); }
#include "k_gpu.h"
extern "C" int seed();
struct Stream { int values[3]; };
int main() {
  Stream host = {{1, seed(), 12}};
  unsigned three = 3;
  brook::Stream<int> a(1, &three), b(1, &three);
  streamRead(a, host.values);
  copy.domainOffset(uint4(1));
  copy(a, b);
  streamPrint(b);
})");
  write_script("build", R"(
"$BROOKROOT/sdk/bin/brcc_d" -r -pp -a -w 2 -x -n l -c -e -k -p cal -p cpu -i inc k.BR &&
c++ -std=c++11 -DFRESHET_CLOSED_NAMESPACE -I"$BROOKROOT/sdk/include" -shared -fPIC k.cpp -o libk.so &&
c++ -std=c++11 -DFRESHET_CLOSED_NAMESPACE -I"$BROOKROOT/sdk/include" main.cpp \
  -L. -lk -L"$BROOKROOT/sdk/lib" -lbrook_d &&
LD_LIBRARY_PATH=".:$BROOKROOT/sdk/lib" ./a.out)");
  set("BROOKROOT", kRoot);
  const Outcome outcome = execute({path("build")});
  EXPECT_EQ(outcome.out, "0.00 10.00 11.00 \n") << outcome.err;
  EXPECT_EQ(occurrences(outcome.err, "k.BR:3: warning: 0129 is not an octal number"), 1);
}

TEST_F(OldBuilds, BrookGpuSharesPrototypesThroughAHeader) {
  write("k.brh", R"(#ifndef K_BRH
#define K_BRH
typedef struct { float2 at; } Dot;
kernel void place(float x, out Dot dot<>);
#endif)");
  write("k.bri", "#include \"k.brh\"\nkernel void place(float x, out Dot dot<>) { dot.at = x; }\n");
  write("main.cpp", R"(#include <brook/brook.hpp>
#include "k.hpp"
int main() {
  brook::stream dots = brook::stream::create<Dot>(1);
  place(3, dots);
  streamPrint(dots);
})");
  write_script("build", R"(cpp k.bri > k.br &&
"$BROOKDIR/bin/brcc" -k -p gles -p cpu -A -N -S -t -y -f cgc -a 6800 -o k k.br &&
"$BROOKDIR/bin/brcc" -o k k.brh &&
c++ -std=c++11 -I"$BROOKDIR/include" main.cpp k.cpp -L"$BROOKDIR/bin" -lbrook -logl -lcpu -lgpu &&
LD_LIBRARY_PATH="$BROOKDIR/bin" ./a.out)");
  set("BROOKDIR", std::string(kRoot) + "/brookgpu");
  EXPECT_TRUE(printed(execute({path("build")}), "{3.00, 3.00}\n"));
}

TEST_F(OldBuilds, AStructMayBeRepeatedUnderOneGuard) {
  const std::string parcel =
      "#ifndef PARCEL_H\n#define PARCEL_H\ntypedef struct tag { float3 at; } Parcel;\n#endif\n";
  write("parcel.h", parcel);
  write("post.brh", parcel + "kernel void weigh(Parcel p<>, out float w<>);");
  write("van.br", parcel + "kernel void load(Parcel p<>, out float w<>) { w = p.at.x; }");
  ASSERT_TRUE(printed(brcc({"post.brh"}), ""));
  ASSERT_TRUE(printed(brcc({"van.br"}), ""));
  write("first.cpp", "#include <brook/brook.hpp>\n#include \"parcel.h\"\n#include \"post.hpp\"\n");
  write("last.cpp", "#include \"van.h\"\n#include \"parcel.h\"\nParcel p;\n");
  EXPECT_TRUE(printed(execute({"c++", "-fsyntax-only", "-I", std::string(kRoot) + "/include",
                               "first.cpp", "last.cpp"}),
                      ""));
}

TEST_F(OldBuilds, FreshetTakesTheDialectAndEmbedsIt) {
  write("k.br", "kernel void k(out int r<>) { r = 1; }\nint main() { return 0129; }");
  EXPECT_EQ(freshet({"run", "--dialect", "brook+", "k.br"}).status, 10);
  EXPECT_TRUE(failed(freshet({"run", "k.br"}), 1, "did not compile"));
  EXPECT_TRUE(failed(freshet({"check", "--dialect", "cuda", "k.br"}), 2, "brookgpu"));
  write("k.br", "kernel void k(out int r<>) { r = 1; }\nvoid* p = brmalloc(1);");
  ASSERT_TRUE(printed(brcc({"k.br"}), ""));
  EXPECT_EQ(occurrences(read("k.cpp"), "#pragma freshet dialect brookgpu"), 1);
}

TEST_F(OldBuilds, VariablesForbidResizingAndLogErrors) {
  // An old Mac's line ends, and a name in capitals.
  write("K.BR",
        "kernel void same(int a<>, out int r<>) {\r  r = a;\r}\r"
        "int main() { int a<1>, r<2>; same(a, r); printf(\"%d %d\", __LINE__, !r.error()); }");
  EXPECT_TRUE(printed(freshet({"run", "K.BR"}), "4 1"));
  set("BRT_DISABLE_STREAM_RESIZE", "0");
  set("BRT_LOG_LEVEL", "1");
  set("BRT_LOG_PREFIX", "trace");
  EXPECT_TRUE(printed(freshet({"run", "K.BR"}), "4 0"));
  EXPECT_EQ(occurrences(read("trace.log"), "'a' has shape <1>, not <2>, and BRT_DISABLE"), 1);
}

TEST_F(OldBuilds, FlagsOrHostCodeSuggestBrookGpu) {
  const auto is_brookgpu = [&](const std::string& host_code, Words flags) {
    write("k.br", "kernel void k(out int r<>) { r = 1; }\n" + host_code);
    flags.emplace_back("k.br");
    EXPECT_TRUE(printed(brcc(flags), ""));
    return occurrences(read("k.h"), "brt.hpp") == 1;
  };
  EXPECT_FALSE(is_brookgpu("int f() { return k(1); } // brmalloc", {"-a"}));
  EXPECT_FALSE(is_brookgpu("int f() { return k(1); } // brmalloc", {"-p", "cpu"}));
  EXPECT_TRUE(is_brookgpu("", {"-a", "6800"}));
  EXPECT_TRUE(is_brookgpu("", {"-p", "ps20"}));
  EXPECT_TRUE(is_brookgpu("void* f() { return brmalloc(1); }", {}));
  EXPECT_TRUE(is_brookgpu("float k(float x);", {}));
  EXPECT_TRUE(failed(brcc({"--dialect", "cuda", "k.br"}), 1, "brook+ or brookgpu"));
}

TEST_F(OldBuilds, WideTextWithoutAMarkIsNamed) {
  write("k.br", std::string_view("i\0n\0t\0", 6));
  EXPECT_TRUE(failed(brcc({"k.br"}), 1, "UTF-16 with no byte-order mark"));
}

TEST_F(OldBuilds, HandwrittenFilesAreNeverReplaced) {
  write("k.br", "#include \"k.h\"\nkernel void k(out int r<>) { r = ONE; }\n");
  write("k.h", "#define ONE 1\n");
  EXPECT_TRUE(printed(brcc({"--dialect", "brookgpu", "k.br"}), ""));
  EXPECT_EQ(read("k.h"), "#define ONE 1\n");
  for (const char* name : {"own.h", "own.cpp"}) {
    write("own.h", "");
    write(name, "// mine");
    EXPECT_TRUE(failed(brcc({"-o", "own", "k.br"}), 1, "was not written by brcc"));
    EXPECT_EQ(read(name), "// mine");
  }
  write("own.cpp", "// Generated by BRCC v0.1\n");
  EXPECT_TRUE(printed(brcc({"-o", "own", "k.br"}), ""));
}

TEST_F(OldBuilds, ADosEndMarkDoesNotReachTheHostCompiler) {
  write("k.br", "int one() { return 1; }\r\n\x1a");
  ASSERT_TRUE(printed(brcc({"k.br"}), ""));
  EXPECT_EQ(occurrences(read("k.cpp"), "\x1a"), 0);
}

TEST_F(OldBuilds, TheGpuHeaderNeverReplacesAnother) {
  for (const char* name : {"a.br", "a_gpu.br", "b.br"}) write(name, "");
  write("b_gpu.h", "// mine");
  ASSERT_TRUE(printed(brcc({"a.br"}), ""));
  ASSERT_TRUE(printed(brcc({"b.br"}), ""));
  EXPECT_EQ(read("a_gpu.h"), "");
  EXPECT_EQ(read("b_gpu.h"), "// mine");
}

}  // namespace
}  // namespace freshet::test
