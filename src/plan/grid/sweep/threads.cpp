#include "plan/grid/sweep/threads.h"

#include "plan/grid/sweep/pipeline.h"
#include "plan/grid/sweep/sink.h"

namespace freshet::plan::grid::sweep {

ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits) {
  const Blocking blocking = Blocking::of(variant);
  const ir::Kernel source = with_idle_work_skipped(kernel);
  Variant facts = variant;
  facts.strategy = Strategy{}.bits();
  Frame frame(source, facts, LaunchKind::Sweep, limits);

  const Analysis analysis(frame);
  const Schedule schedule(source,
                          blocking.streams() ? std::optional(variant.rank - 1) : std::nullopt);
  const Cover cover{blocking, variant.rank, schedule.reach()};
  const Stand stand(frame, cover);
  const auto run = [&](bool meets_edge) {
    Pipeline({frame, analysis, schedule, cover, stand}, meets_edge).run();
    return ir::Values{};
  };
  if (blocking.has_interior) {
    frame.branch(stand.is_interior, [&] { return run(false); }, [&] { return run(true); });
  } else {
    run(true);
  }
  ThreadKernel threads = frame.finish();
  threads.group_size = blocking.group_size();
  return threads;
}

}  // namespace freshet::plan::grid::sweep
