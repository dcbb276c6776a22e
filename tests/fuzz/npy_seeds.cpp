// Writes a .npy file of each type and rank into the current folder.
#include "files/npy.h"

int main() {
  using namespace freshet::files;
  constexpr Number kNumbers[] = {{'b', 1}, {'i', 1}, {'u', 2}, {'i', 4},
                                 {'u', 8}, {'f', 4}, {'f', 8}, {'c', 8}};
  const Shape shapes[] = {{0}, {5}, {18, 3}, {2, 17, 2}, {2, 1, 3, 2}};
  int files = 0;
  for (const Number number : kNumbers) {
    for (const Shape& shape : shapes) {
      Array array{{number, 1U + files % 3}, shape};
      size_t size = array.element.bytes();
      for (const uint64_t extent : shape) size *= extent;
      array.data = Bytes(size);
      for (size_t i = 0; i < size; i++) array.data.begin()[i] = static_cast<std::byte>(i);
      write_npy(fmt::format("{}.npy", files++), array);
    }
  }
}
