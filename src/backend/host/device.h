// All that the back ends which run on the host share. Each adds only how it builds and runs code.
#pragma once

#include <vector>

#include "backend/device.h"
#include "backend/host/copier.h"
#include "backend/host/exchange.h"
#include "backend/host/recycler.h"

namespace freshet::backend::host {

// Brief work on an idle queue is done at once, since waking another thread would cost more.
class HostDevice : public Device {
 public:
  // Throws Error if FRESHET_THREADS is not a count.
  HostDevice();

  std::unique_ptr<Buffer> allocate(uint64_t bytes, Place place) override;
  void zero(Address to, uint64_t bytes) override;
  void copy(const Rows& rows) override;
  void copy_together(std::span<const Piece> pieces) override;
  void upload(Address to, const void* from, uint64_t bytes, Ticket idle) override;
  void download(void* to, Address from, uint64_t bytes, Ticket ready) override;
  std::unique_ptr<Stopwatch> start_stopwatch() override;
  Exchange* exchange() override { return &exchange_; }
  Ticket submit() override { return queue_.end(); }
  bool has_reached(Ticket ticket) override { return queue_.has_reached(ticket); }
  void wait(Ticket ticket) override { queue_.wait(ticket); }

 protected:
  Queue& queue() { return queue_; }
  uint32_t threads() const { return threads_; }

 private:
  template <class Move>
  void move_bytes(uint64_t bytes, const Move& move);

  uint32_t threads_;
  Copier copier_{threads_};
  Queue queue_;
  HostExchange exchange_{queue_};
};

class HostProgram : public Program {
 public:
  HostProgram(Queue& queue, const plan::Launch& launch);
  ~HostProgram() override;

  void run(plan::Steps steps, Order order) override;

 protected:
  // Whether the steps should take no more than about 100 microseconds.
  virtual bool is_brief(plan::Steps steps) const = 0;
  // Returns when they are done. Calls on one device never overlap.
  virtual void execute(plan::Steps steps) = 0;
  Queue& queue() const { return queue_; }

 private:
  struct Arity {
    uint32_t operands;
    uint32_t scalar_bytes;
  };
  class StepCopies;

  Queue& queue_;
  std::vector<Arity> arities_;
  Recycler<StepCopies> copies_;
};

inline constexpr uint64_t kGuessedIterations = 128;

// What one instance costs, given each instruction's cost and guessing the length of each loop.
uint64_t instance_cost(const ir::Kernel& kernel,
                       const std::function<uint64_t(const ir::Instr&)>& cost_of);

}  // namespace freshet::backend::host
