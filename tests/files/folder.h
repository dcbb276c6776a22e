// A scratch folder, and what the tests of both formats ask of a failure.
#pragma once

#include <freshet/files.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "support/streams.h"

namespace freshet::test {

class Folder : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name = "file") const { return folder_ + '/' + name; }

  // Returns its path.
  std::string file_of(const std::string& contents) const {
    std::ofstream(path(), std::ios::binary) << contents;
    return path();
  }

  std::string contents() const {
    std::ifstream file(path(), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder_), {});
  }

 private:
  std::string folder_ = testing::TempDir() + "freshet-files-XXXXXX";
};

template <class Action>
testing::AssertionResult fails_with(std::string_view cause, Action action) {
  try {
    action();
  } catch (const FileError& error) {
    if (std::string_view(error.what()).find(cause) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "it succeeded";
}

// Slowest first.
inline std::vector<unsigned> shape_of(const brook::stream& stream) {
  std::vector<unsigned> shape;
  for (unsigned axis = stream.rank(); axis-- > 0;) shape.push_back(stream.extent(axis));
  return shape;
}

}  // namespace freshet::test
