// What LLVM cannot do becomes an Error that says why. It neither prints nor ends the process.
#include <gtest/gtest.h>

#include "backend/cpu/plugin.h"
#include "backend/device.h"

namespace freshet::backend::cpu {
namespace {

class Jit : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string absence = plugin_absence(); !absence.empty()) GTEST_SKIP() << absence;
  }

  static int run(const std::string& body) {
    const LoadedObject object(compile_to_object(
        host_target(), "declare i32 @no_such_function()\ndefine i32 @f() {\n" + body + "\n}"));
    return object.function<int()>("f")();
  }

  static void expect_complaint(const std::string& body, const std::string& words) {
    testing::internal::CaptureStderr();
    try {
      ADD_FAILURE() << "it gave " << run(body);
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_EQ(run("ret i32 7"), 7);
  }
};

TEST_F(Jit, ReportsBadSource) { expect_complaint("ret i32 %absent", "absent"); }

TEST_F(Jit, ReportsWhatTheCodeGeneratorRefuses) {
  expect_complaint("call void asm sideeffect \"\", \"{no_such_register}\"(i32 0)\nret i32 0",
                   "no_such_register");
}

TEST_F(Jit, NamesASymbolThatCannotBeLinked) {
  expect_complaint("%x = call i32 @no_such_function()\nret i32 %x", "no_such_function");
}

TEST_F(Jit, RefusesWhatIsNoObjectFile) { EXPECT_THROW(LoadedObject("rubbish"), Error); }

}  // namespace
}  // namespace freshet::backend::cpu
