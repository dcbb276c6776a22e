// What a built program does with its environment, and what it leaves at exit.
#include <nlohmann/json.hpp>

#include "sandbox.h"

namespace freshet::test {
namespace {

class Environment : public Sandbox {
 protected:
  Environment() {
    write("k.br", R"(
#include <freshet/stats.h>
kernel void twice(int source<>, out int r<>) { r = 2 * source; }
int main(int argc, char** argv) {
  int a<100>, b<100>, c<100>, data[100] = {21};
  if (argc > 1) twice(Stream<int>(), a);
  else streamRead(a, data);
  twice(a, b);
  twice(b, c);
  if (argc > 2) a.error(), b.error(), c.error();
  streamWrite(c, data);
  if (argc > 3) exit(0);
  printf("%d %s", data[0], freshet::backend_name());
})");
  }

  Outcome run(Words arguments = {}) const {
    arguments.insert(arguments.begin(), {"run", "k.br", "--"});
    return freshet(arguments);
  }

  bool has(const std::string& backend) const { return freshet({"devices", backend}).status == 0; }
};

TEST_F(Environment, TheProgramWritesItsCountersAndCompilesOnlyOnce) {
  set("FRESHET_STATS", "my stats.json");
  set("FRESHET_PLAN", "off");
  ASSERT_TRUE(printed(freshet({"build", "k.br", "-o", "program"}), ""));
  EXPECT_EQ(read("my stats.json"), "");
  for (const std::string backend : {"cuda", "opencl", "cpu", "check"}) {
    if (!has(backend)) continue;
    set("FRESHET_BACKEND", backend);
    for (const bool warm : {false, true}) {
      ASSERT_TRUE(printed(run(), "84 " + backend));
      const auto stats = nlohmann::json::parse(read("my stats.json"));
      EXPECT_EQ(stats.at("backend"), backend);
      EXPECT_EQ(stats.at("calls"), 2);
      EXPECT_EQ(stats.at("launches"), 2);
      EXPECT_EQ(stats.at("compiles"), warm || backend == "check" ? 0 : 1) << backend;
      EXPECT_EQ(stats.at("bytes_uploaded"), 400);
      EXPECT_EQ(stats.at("bytes_downloaded"), 400);
      EXPECT_GE(stats.at("peak_device_bytes"), 400);
    }
  }
}

TEST_F(Environment, AnErrorIsPrintedOnceUnlessSomebodyAsked) {
  const Outcome unasked = run({"fail"});
  EXPECT_EQ(unasked.status, 1);
  EXPECT_EQ(occurrences(unasked.err, "twice"), 1) << unasked.err;
  EXPECT_EQ(occurrences(unasked.err, "source"), 1) << unasked.err;
  EXPECT_EQ(occurrences(unasked.out, "twice"), 0);
  EXPECT_TRUE(printed(run({"fail", "ask", "exit"}), ""));
}

TEST_F(Environment, AnUnavailableBackEndIsNeverASilentFallback) {
  set("CUDA_VISIBLE_DEVICES", "-1");
  for (const std::string backend : {"cuda", "metal"}) {
    set("FRESHET_BACKEND", backend);
    const Outcome outcome = run();
    EXPECT_TRUE(failed(outcome, 1, backend));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_F(Environment, BrooksVariablesChooseTheDevice) {
  set("FRESHET_BACKEND", "");
  const Outcome best = run();
  EXPECT_TRUE(best.out.starts_with("84 ")) << best.err;
  set("BRT_ADAPTER", "99");
  EXPECT_TRUE(printed(run(), best.out));
  set("BRT_RUNTIME", "cpu");
  EXPECT_TRUE(printed(run(), has("cpu") ? "84 cpu" : "84 check"));
}

}  // namespace
}  // namespace freshet::test
