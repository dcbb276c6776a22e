// .npz archives, with libzip or without.
#include <zlib.h>

#include "npy_text.h"

namespace freshet::test {
namespace {

// Without zlib's own header and checksum.
std::string deflated(const std::string& plain) {
  uLongf size = compressBound(plain.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  return packed.substr(2, size - 6);
}

std::string zip_of(const std::vector<std::pair<std::string, std::string>>& files, bool deflates) {
  const auto two = [](size_t n) { return bytes_of<uint16_t>({static_cast<uint16_t>(n)}); };
  const auto four = [](size_t n) { return bytes_of<uint32_t>({static_cast<uint32_t>(n)}); };
  std::string entries;
  std::string list;
  for (const auto& [name, plain] : files) {
    const std::string stored = deflates ? deflated(plain) : plain;
    const std::string facts =
        two(20) + two(0) + two(deflates ? 8 : 0) + four(0) +
        four(crc32(0, reinterpret_cast<const Bytef*>(plain.data()), plain.size())) +
        four(stored.size()) + four(plain.size()) + two(name.size()) + two(0);
    list += "PK\1\2" + two(20) + facts + std::string(10, '\0') + four(entries.size()) + name;
    entries += "PK\3\4" + facts + name + stored;
  }
  return entries + list + "PK\5\6" + four(0) + two(files.size()) + two(files.size()) +
         four(list.size()) + four(entries.size()) + two(0);
}

std::string two_arrays(bool deflates) {
  return zip_of({{"ramp.npy", npy_of("<f8", counting<double>(9000))},
                 {"notes.txt", "no array"},
                 {"ids.npy", npy_of<long>("<i8", {7, -8})}},
                deflates);
}

using Npz = Folder;

#ifdef FRESHET_LIBZIP

TEST_F(Npz, LoadsStoredAndCompressedArraysByName) {
  for (const bool deflates : {false, true}) {
    file_of(two_arrays(deflates));
    EXPECT_EQ(list_npz(path()), (std::vector<std::string>{"ramp", "ids"}));
    EXPECT_TRUE(holds(load_npz<float>(path(), "ramp"), counting<float>(9000)));
    EXPECT_TRUE(holds(load_npz<int>(path(), "ids.npy"), {7, -8}));
    file_of(zip_of({{"arr_0.npy", npy_of<int>("<i4", {5})}}, deflates));
    EXPECT_TRUE(holds(load_npz<int>(path()), {5}));
  }
}

TEST_F(Npz, NamesWhatIsWrong) {
  const auto refuses = [&](const std::string& file, std::string_view cause) {
    return fails_with(cause, [&] { load_npz<float>(file_of(file), "ramp"); });
  };
  std::string whole = two_arrays(false);
  file_of(whole);
  EXPECT_TRUE(fails_with("name one of 'ramp', 'ids'", [&] { load_npz<int>(path()); }));
  EXPECT_TRUE(
      fails_with("no such array, but has 'ramp', 'ids'", [&] { load_npz<int>(path(), "id"); }));
  EXPECT_TRUE(fails_with("'ids' from '" + path() + "': element [1] is -8",
                         [&] { load_npz<uint>(path(), "ids"); }));
  EXPECT_TRUE(refuses(whole.substr(0, whole.size() - 30), "truncated"));
  EXPECT_TRUE(refuses(npy_of<int>("<i4", {5}), "load_npy"));
  EXPECT_TRUE(refuses(zip_of({}, false), "no arrays"));
  EXPECT_TRUE(refuses("", "empty"));
  whole[5000] ^= 1;
  EXPECT_TRUE(refuses(whole, "CRC error"));
}

#else

TEST_F(Npz, SaysThatLibzipIsMissing) {
  EXPECT_TRUE(
      fails_with("without libzip", [&] { load_npz<int>(file_of(two_arrays(true)), "ids"); }));
}

#endif

}  // namespace
}  // namespace freshet::test
