// MPICH's launcher misses a rank that ends by _exit. Before MPI has started, the others then wait
// for ever, and afterwards the job may end with status 0 and no message. No code of the rank's runs
// at that point, so a small process, its *sentry*, waits for its end and aborts the job.
#pragma once

namespace freshet::runtime {

// Does nothing under other launchers, or if there is a sentry already.
void post_sentry();
// The rank is ending in good order, or has said why not.
void dismiss_sentry();

}  // namespace freshet::runtime
