// The interpreter's groups and atomics, on IR that is built by hand.

#include "cpu/harness.h"
#include "ir/builder.h"

namespace freshet::test {
namespace {

using ir::Op;
using ir::Type;
using Numbers = std::vector<double>;

// What `make` returns in each of so many instances. Slot 0 is the result, and array 0 is shared.
Numbers in_groups(uint32_t size, uint32_t count,
                  const std::function<ir::Value(ir::Builder&, ir::Value id)>& make) {
  auto kernel = std::make_shared<ir::Kernel>(ir::Kernel{.name = "k", .group_size = size});
  kernel->add_param({"r", ir::Role::Scatter, ir::Layout::of(Type::U32), 1});
  kernel->add_array({Type::U32, size, ir::Space::Shared});
  ir::Builder b(*kernel);
  b.scatter(0, 0, make(b, b.emit({Op::ThreadId}, Type::U32)), {b.position(0)});
  const Call call(kernel, {.space = shape({count})});
  backend::Device& device = check_device();
  call.run(device,
           *device.build({plan::LaunchKind::Group, {kernel}}, {}, backend::Effort::Compile));
  return call.values("r");
}

TEST(CheckGroups, ABarrierLetsEachSeeTheStoresOfAll) {
  const auto sum = [](ir::Builder& b, ir::Value id) {
    const ir::Value first = b.integer(Type::I32, 0);
    b.array_store(0, b.convert(Type::I32, id), b.integer(Type::U32, 100));
    b.emit({Op::Barrier});
    b.emit({.op = Op::ArrayAtomic, .args = {first, b.convert(Type::U32, b.position(0))}});
    b.emit({Op::Barrier});
    return b.array_load(0, first);
  };
  EXPECT_EQ(in_groups(3, 8, sum), (Numbers{103, 103, 103, 112, 112, 112, 113, 113}));
}

TEST(CheckGroups, MissingMembersGiveZeros) {
  const auto exchange = [](Op op, int operand) {
    return [=](ir::Builder& b, ir::Value id) {
      const ir::Value offer = b.add(id, b.integer(Type::U32, 10));
      return b.emit({.op = op, .args = {offer, b.integer(Type::U32, operand)}}, Type::U32);
    };
  };
  EXPECT_EQ(in_groups(4, 7, exchange(Op::Shuffle, 1)), (Numbers{11, 10, 13, 12, 11, 10, 0}));
  EXPECT_EQ(in_groups(4, 7, exchange(Op::ShuffleFrom, 35)), (Numbers{13, 13, 13, 13, 0, 0, 0}));
}

TEST(CheckGroups, ABallotStaysInItsWarp) {
  const Numbers votes = in_groups(64, 35, [](ir::Builder& b, ir::Value id) {
    return b.emit({.op = Op::Ballot, .args = {b.less(b.integer(Type::U32, 29), id)}}, Type::U32);
  });
  EXPECT_EQ(votes[0], 0xc0000000);
  EXPECT_EQ(votes[34], 7);
}

}  // namespace
}  // namespace freshet::test
