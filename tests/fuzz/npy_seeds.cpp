// Writes a .npy file of each type and rank into the current folder.
#include "files/npy.h"
#include "support/draft.h"

int main() {
  using namespace freshet::files;
  const Dtype inner = {.item = {kRecord, 2},
                       .fields = {{.item = {'i', 2}, .name = "y"}},
                       .name = "inner",
                       .offset = 10};
  const Dtype record = {.item = {kRecord, 12},
                        .fields = {{.item = {'f', 4}, .shape = {2}, .name = "x"}, inner}};
  const Dtype types[] = {{{'b', 1}}, {{'i', 1}},      {{'u', 2}, {3}}, {{'i', 4}},
                         {{'u', 8}}, {{'f', 4}, {2}}, {{'f', 8}},      record};
  const Shape shapes[] = {{0}, {5}, {18, 3}, {2, 17, 2}, {2, 1, 3, 2}};
  int files = 0;
  for (const Dtype& type : types) {
    for (const Shape& shape : shapes) {
      Bytes data(bytes_of(type.bytes(), shape));
      for (size_t i = 0; i < data.size(); i++) data.begin()[i] = static_cast<std::byte>(i);
      freshet::replace_file(
          fmt::format("{}.npy", files++),
          npy_header_for(type, shape).append(as_text(as_saved(type, std::move(data)))));
    }
  }
}
