// For programs that run on several MPI ranks. None needs this header: see docs/ranks.md.
#ifndef FRESHET_RANKS_H
#define FRESHET_RANKS_H

#include <stddef.h>

#include "../brook/Stream.h"

namespace freshet {

// This process's number, and how many there are. Without ranks they are 0 and 1.
FRESHET_API unsigned rank();
FRESHET_API unsigned ranks();

// Rows are the slices along the slowest axis.
struct RowRange {
  size_t begin;
  size_t end;

  size_t count() const { return end - begin; }
};

// Each row of a stream or domain is one rank's own. Some ranks may have none.
FRESHET_API RowRange own_rows(const brook::stream& stream);

namespace detail {
FRESHET_API void use_communicator(const void* communicator, size_t bytes);
FRESHET_API void read_own(brook::detail::View* view, const void* from,
                          const brook::detail::HostRange& range);
FRESHET_API void write_own(brook::detail::View* view, void* to,
                           const brook::detail::HostRange& range);
}  // namespace detail

// Like `read` and `write`, but the host has only this rank's own rows. All ranks call them
// together.
inline void read_own(const brook::stream& to, const void* from) {
  detail::read_own(to.view(), from, brook::detail::address_range(from, {}));
}
inline void write_own(const brook::stream& from, void* to) {
  detail::write_own(from.view(), to, brook::detail::address_range(to, {}));
}

// The same for a container, which must be just as large as those rows.
template <class Range, class = brook::detail::ElementOf<const Range>>
void read_own(const brook::stream& to, const Range& from) {
  detail::read_own(to.view(), from.data(), brook::detail::container_range(from, {}));
}
template <class Range, class = brook::detail::ElementOf<Range>>
void write_own(const brook::stream& from, Range&& to) {
  detail::write_own(from.view(), to.data(), brook::detail::container_range(to, {}));
}

// Splits streams over the ranks of this MPI_Comm, unless FRESHET_SPLIT is off. All of them call it,
// after MPI_Init and before any use of streams. Throws freshet::Exception.
template <class Communicator>
void use_communicator(Communicator communicator) {
  detail::use_communicator(&communicator, sizeof(Communicator));
}

}  // namespace freshet

#endif
