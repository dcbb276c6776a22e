// What the parts of the program share. They print hashes of what they see, after a colon.
#pragma once

#include <brook/Stream.h>
#include <freshet/module.h>

#include <string>
#include <string_view>

namespace freshet::test {

using Floats = brook::Stream<float>;

const Module& kernels();

template <class... Arguments>
void call(const char* name, Arguments&&... arguments) {
  kernels().kernel(name)(std::forward<Arguments>(arguments)...);
}

// Of many sizes, so that a sum's bits depend on its order.
Floats noise(const Shape& shape);
void show(const std::string& what, const void* data, size_t bytes);
void show(const std::string& what, const brook::stream& stream, size_t element_bytes = 4);

void run_accesses();
void run_sweeps();
void run_sums();
void run_others();

void leave_early(std::string_view how, int status);
void go_astray(std::string_view how);
void read_another_number(size_t place);
void read_structs(bool has_another_field);

}  // namespace freshet::test
