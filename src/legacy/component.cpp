#include "brook/detail/component.h"

#include "runtime/stream.h"

brook::detail::View* brook::detail::made_of(Component component, View* created) {
  created->stream->component = component;
  return created;
}
