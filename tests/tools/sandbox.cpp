#include "sandbox.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include "support/process.h"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

testing::AssertionResult expect(bool ok, const Outcome& outcome) {
  return testing::AssertionResult(ok) << "status " << outcome.status << "\nstdout: " << outcome.out
                                      << "\nstderr: " << outcome.err;
}

}  // namespace

testing::AssertionResult printed(const Outcome& outcome, std::string_view out) {
  return expect(outcome.status == 0 && outcome.out == out && outcome.err.empty(), outcome);
}

testing::AssertionResult failed(const Outcome& outcome, int status, std::string_view err_part) {
  return expect(outcome.status == status && occurrences(outcome.err, err_part) > 0, outcome);
}

size_t occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; at++) count++;
  return count;
}

Sandbox::Sandbox() : folder_(fs::temp_directory_path() / "it's $a tést; #XXXXXX") {
  if (!mkdtemp(folder_.data())) throw std::runtime_error("cannot make " + folder_);
  set("FRESHET_CACHE", path("the cache"));
  set("FRESHET_BACKEND", "check");
  for (const char* name : {"FRESHET_PLAN", "FRESHET_STATS", "BRT_RUNTIME", "BRT_ADAPTER"}) {
    set(name, "");
  }
}

Sandbox::~Sandbox() { fs::remove_all(folder_); }

void Sandbox::write(const std::string& name, std::string_view text) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  std::ofstream(path(name), std::ios::binary) << text;
}

void Sandbox::write_script(const std::string& name, const std::string& text) const {
  write(name, "#!/bin/sh\n" + text + '\n');
  fs::permissions(path(name), fs::perms::owner_all);
}

std::string Sandbox::read(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream(path(name), std::ios::binary).rdbuf();
  return text.str();
}

Outcome Sandbox::execute(const Words& command) const {
  Words environment;
  for (char** entry = environ; *entry; entry++) {
    const std::string setting = *entry;
    if (!changes_.contains(setting.substr(0, setting.find('=')))) environment.push_back(setting);
  }
  for (const auto& [variable, value] : changes_) {
    if (!value.empty()) environment.push_back(variable + '=' + value);
  }

  static std::atomic<int> runs;
  const std::string out = ".out" + std::to_string(++runs);
  const std::string err = out + ".err";
  const auto create = [&](const std::string& name) {
    return open(path(name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  };
  const Surroundings inside = {Surroundings::kNothing, create(out), create(err), folder_,
                               environment};
  Outcome outcome;
  try {
    outcome = {wait_for_process(start_process(command, inside)).status, read(out), read(err)};
  } catch (const std::system_error& error) {
    outcome = {127, "", error.what()};
  }
  close(inside.output);
  close(inside.errors);
  return outcome;
}

Outcome Sandbox::freshet(Words arguments) const {
  arguments.insert(arguments.begin(), FRESHET_BIN_DIR "/freshet");
  return execute(arguments);
}

Outcome Sandbox::brcc(Words arguments) const {
  arguments.insert(arguments.begin(), FRESHET_BIN_DIR "/brcc");
  return execute(arguments);
}

}  // namespace freshet::test
