#pragma once

namespace freshet::test {

// A little of everything, with sizes and scalars that change with the number. It leaves nothing
// running, and throws if a result is wrong.
void run_round(unsigned number);

}  // namespace freshet::test
