#include "subject.h"

namespace freshet::test {
namespace {

class Debug : public Subject {
 protected:
  Debug() : Subject("mistakes") {
    set("FRESHET_DEBUG", "1");
    set("FRESHET_BACKEND", "");
  }

  // The kernel is called twice, and its one error is told once, at the line that bears its name.
  void expect_error(const std::string& kernel, const std::string& text, const std::string& instance,
                    const std::string& errors = "1 error") {
    const Outcome outcome = run({kernel});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(says(outcome.err, at(kernel) + "error: " + text + "\n  in kernel '" + kernel +
                                      "', instance " + instance + "\n"));
    EXPECT_TRUE(says(outcome.err, "freshet debug: " + errors + ", 0 warnings\n"));
  }
};

TEST_F(Debug, FindsSubscriptsOutOfRange) {
  expect_error("spill",
               "r[8] is outside the stream's <8>, so the write is not made [scatter-range]",
               "(4); 4 times in this call", "2 errors");  // the finding, and the failed call
  expect_error("overrun", "a subscript is outside its array, and is clamped [array-range]",
               "(4); 4 times in this call");
}

TEST_F(Debug, CountsFailedCalls) {
  const Outcome unasked = run({"misread"});
  EXPECT_EQ(unasked.status, 1);
  EXPECT_TRUE(says(unasked.err, "freshet debug: 1 error, 0 warnings\n"));
  const Outcome asked = run({"checked"});
  EXPECT_EQ(asked.status, 0);
  EXPECT_TRUE(says(asked.err, "0 errors, 0 warnings, 1 failure that the program asked about\n"));
}

TEST_F(Debug, FindsScatterRaces) {
  expect_error("collide",
               "this writes r[0], which instance (0) writes at line " + line("collide") +
                   ", in no fixed order [scatter-race]",
               "(1); 4 times in this call");
  expect_error("peek",
               "this reads r[4], which instance (4) writes at line " + line("poke") +
                   ", in no fixed order [scatter-race]",
               "(5)");
}

TEST_F(Debug, FindsAMissingBarrierFromBothSides) {
  const Outcome outcome = run({"hasty"});
  EXPECT_TRUE(
      says(outcome.err,
           at("hasty") + "error: this reads shared element 1, which instance (1) writes at line " +
               line("fill") +
               ", with no syncGroup() between [shared-race]\n  in kernel 'hasty', instance (2)"));
  EXPECT_TRUE(says(outcome.err,
                   at("fill") + "error: this writes shared element 2, which instance (1) reads"));
}

TEST_F(Debug, FindsADivergentBarrier) {
  expect_error("desert",
               "all of a group must reach this syncGroup() together, but instance (6) has ended "
               "[divergent-barrier]",
               "(4)");
}

TEST_F(Debug, FindsWhatWasNeverAssigned) {
  const std::string unassigned = " is used before it is assigned [uninitialised]";
  expect_error("unset", "a variable declared at line " + line("declare sum") + unassigned,
               "(3); 5 times in this call");
  expect_error("unset_array", "a variable declared at line " + line("declare many") + unassigned,
               "(7)");
  expect_error("unfilled",
               "shared memory is read before the group has written it [uninitialised-shared]",
               "(2); 2 times in this call");
}

TEST_F(Debug, WarnsOfAStreamThatWasNeverWritten) {
  const Outcome outcome = run({"neglect"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(
      says(outcome.err, at("neglect") + "warning: the stream given for 'a' was never written"));
}

TEST_F(Debug, FindsDivisionByZero) {
  expect_error("divide", "an integer is divided by zero [division-by-zero]", "(4)");
  const Outcome outcome = run({"invert"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(says(outcome.err, at("invert") + "warning: a division by zero gives an infinity"));
}

TEST_F(Debug, EndsAProgramThatWouldHang) {
  expect_error("stuck",
               "this loop never ends: it has come back to a state that it was in [endless-loop]",
               "(2)");
  set("FRESHET_DEBUG_ROUNDS", "5000");
  expect_error("slow",
               "this loop has not ended after 5000 rounds; if it would, raise FRESHET_DEBUG_ROUNDS "
               "[endless-loop]",
               "(1)");
  set("FRESHET_DEBUG_ROUNDS", "many");
  EXPECT_TRUE(failed(run({"slow"}), 1, "FRESHET_DEBUG_ROUNDS is 'many'"));
}

TEST_F(Debug, SumsUpClampedGathers) {
  const Outcome outcome = run({"lean"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(says(outcome.err,
                   at("lean") +
                       "note: a[8] is outside the stream's <8>, so it reads the edge "
                       "[clamped-gather]\n  in kernel 'lean', instance (6); 4 times in 2 calls\n"));
}

TEST_F(Debug, SaysNothingOfSoundCode) {
  const Outcome outcome = run({"sound"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "2");
  EXPECT_EQ(outcome.err, "freshet debug: 0 errors, 0 warnings\n");
}

TEST_F(Debug, KeepsTheProgramsOutputAndItsOwnFailure) {
  const Outcome outcome = run({"divide", "and fail"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "-12");
  set("FRESHET_DEBUG", "0");
  set("FRESHET_BACKEND", "check");
  EXPECT_TRUE(printed(run({"divide"}), "-12"));
}

TEST_F(Debug, IsAnOptionOfRun) {
  set("FRESHET_DEBUG", "");
  write("k.br",
        "kernel void k(out int r<>) { r = 1 / instance().y; }\nint main() { int r<2, 3>; k(r); }");
  EXPECT_TRUE(failed(freshet({"run", "--debug", "k.br"}), 1,
                     "k.br:1: error: an integer is divided by zero [division-by-zero]\n  in kernel "
                     "'k', instance (0, 0); 3 times"));
}

}  // namespace
}  // namespace freshet::test
