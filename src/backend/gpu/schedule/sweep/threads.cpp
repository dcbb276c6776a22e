#include "backend/gpu/schedule/sweep/threads.h"

#include "backend/gpu/schedule/sweep/pipeline.h"
#include "backend/gpu/schedule/sweep/sink.h"
#include "backend/gpu/schedule/sweep/widen.h"

namespace freshet::backend::gpu::schedule::sweep {

ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits) {
  const Blocking blocking = Blocking::of(variant);
  const ir::Kernel source = with_idle_work_skipped(with_early_widening(kernel));
  Variant facts = variant;
  facts.strategy = Strategy{}.bits();
  ThreadFrame frame(source, facts, LaunchKind::Sweep, limits);

  const Analysis analysis(frame);
  const Schedule schedule(source,
                          blocking.streams() ? std::optional(variant.rank - 1) : std::nullopt);
  const Cover cover = Cover::of(source, blocking, variant.rank);
  const Placement placement(frame, cover);
  const auto run = [&](const Cover& path, bool is_interior) {
    Pipeline({frame, analysis, schedule, path, placement}, is_interior).run();
    return ir::Values{};
  };
  if (blocking.has_interior) {
    // The few strips at the ends are short, and leave the instruction cache to the others.
    Cover rolled = cover;
    rolled.blocking.unroll = blocking.streams() ? 1 : 0;
    frame.branch(
        placement.is_interior, [&] { return run(cover, true); },
        [&] { return run(rolled, false); });
  } else {
    run(cover, false);
  }
  ThreadKernel threads = frame.finish();
  threads.group_size = blocking.group_size();
  return threads;
}

}  // namespace freshet::backend::gpu::schedule::sweep
