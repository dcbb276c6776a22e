#include "support/process.h"

#include <gtest/gtest.h>

#include <csignal>
#include <system_error>

namespace freshet {
namespace {

TEST(Processes, TakeTheirArgumentsAsText) {
  const Printed printed = printed_by({"printf", "[%s]", "a b", "$HOME;*", ""});
  EXPECT_TRUE(printed.has_succeeded);
  EXPECT_EQ(printed.text, "[a b][$HOME;*][]");
}

TEST(Processes, StartInTheSurroundingsThatTheyAreGiven) {
  const Surroundings surroundings = {.input = Surroundings::kNothing,
                                     .errors = Surroundings::kNothing,
                                     .folder = "/",
                                     .environment = {{"WORD=brook"}}};
  const Printed printed =
      printed_by({"sh", "-c", "read line; echo $? $PWD $WORD$HOME; echo no >&2"}, surroundings);
  EXPECT_EQ(printed.text, "1 / brook\n");
}

TEST(Processes, SayHowTheyEnded) {
  EXPECT_EQ(wait_for_process(start_process({"sh", "-c", "exit 3"})).status, 3);
  const Ending killed = wait_for_process(start_process({"sh", "-c", "kill -9 $$"}));
  EXPECT_EQ(killed.signal, SIGKILL);
  EXPECT_EQ(killed.status, 128 + SIGKILL);
  const Printed printed = printed_by({"sh", "-c", "echo half; exit 1"});
  EXPECT_EQ(printed.text, "half\n");
  EXPECT_FALSE(printed.has_succeeded);
}

TEST(Processes, ThatAreMissingAreAnError) {
  const std::string name = "no such program";
  EXPECT_EQ(find_program(name), std::nullopt);
  EXPECT_FALSE(printed_by({name}).has_succeeded);
  EXPECT_THROW(start_process({name}), std::system_error);
  EXPECT_THROW(become({name}), std::system_error);
}

TEST(Processes, CanReplaceThisOne) {
  EXPECT_EXIT(become({"sh", "-c", "exit 5"}), testing::ExitedWithCode(5), "");
}

}  // namespace
}  // namespace freshet
