// The set-up script, on a pretend machine: its PATH holds stand-ins, and nothing is installed.
#include "sandbox.h"

namespace freshet::test {
namespace {

class SetupScript : public Sandbox {
 protected:
  SetupScript() {
    execute({"sh", "-c", "mkdir bin; ln -s $(which env true grep mkdir dirname) bin"});
    for (const std::string tool : {"cmake", "ninja", "mpicc", "mpiexec"})
      write_script("bin/" + tool, "");
    write_script("bin/llvm-config-19", "echo .");
    write("llvm-c/Core.h", "");
    // Finds every header but those listed in `missing`.
    write("missing", "");
    write_script("bin/c++", "! grep -qFf missing");
    write_script("bin/id", "echo 0");
    write_script("bin/sudo", "echo sudo >>log; exec \"$@\"");
    write_script("bin/apt-get", R"(
echo "apt-get $*" >>log
[ -e offline ] && exit 100
case "$*" in *install*) : >missing ;; esac)");
    set("PATH", path("bin"));
  }

  Outcome run() const {
    return execute({FRESHET_SOURCE_DIR "/scripts/setup", "--memory", "build/memory", "build"});
  }
};

TEST_F(SetupScript, DoesNothingWhenAllIsPresent) {
  EXPECT_TRUE(printed(run(), ""));
  EXPECT_EQ(read("log"), "");
}

TEST_F(SetupScript, SaysWhatIsMissingAndInstallsOnlyThat) {
  write("missing", "png.h\ntbb.h\n");
  const Outcome outcome = run();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(occurrences(outcome.out, "libpng-dev"), 1);
  EXPECT_TRUE(read("log").ends_with(" install libpng-dev libtbb-dev\n")) << read("log");
  EXPECT_EQ(occurrences(read("log"), "sudo"), 0);
}

TEST_F(SetupScript, UsesSudoForAnOrdinaryUser) {
  write("missing", "png.h\n");
  write_script("bin/id", "echo 1000");
  EXPECT_EQ(run().status, 0);
  EXPECT_EQ(occurrences(read("log"), "sudo\napt-get"), 2);
}

TEST_F(SetupScript, OfflineGoesOnWithoutOptionalPackagesAndDoesNotAskAgain) {
  write("offline", "");
  write("missing", "tbb.h\n");
  EXPECT_TRUE(failed(run(), 0, "warning: going on without libtbb-dev"));
  write("log", "");
  EXPECT_TRUE(failed(run(), 0, "warning: going on without libtbb-dev"));
  EXPECT_EQ(read("log"), "");
}

TEST_F(SetupScript, OfflineFailsForARequiredPackage) {
  write("offline", "");
  write("missing", "fmt/core.h\n");
  EXPECT_TRUE(failed(run(), 1, "needs these packages: libfmt-dev"));
}

}  // namespace
}  // namespace freshet::test
