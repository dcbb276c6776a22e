// The analyses and passes that the GPU's and the CPU's schedulers share.
#include <gtest/gtest.h>

#include <map>

#include "ir/analysis/halo.h"
#include "ir/analysis/updates.h"
#include "ir/lower/lower.h"
#include "ir/passes/jam.h"
#include "ir/simplify.h"
#include "ir/verify.h"

namespace freshet::ir {
namespace {

Kernel with_body(const std::string& body) {
  return simplify(lower_source(
      "kernel void f(float a[][], int t[], int own<>, int n, out int c<>, out int s[]) {"
      "int x = instance().x, y = instance().y;" +
      body + "}"));
}

TEST(SharedGathers, AreFoundAlongEachAxis) {
  const auto axes = [](const std::string& body) { return +axes_sharing_gathers(with_body(body)); };
  const std::string loop = "for (int k = 0; k < n; k++)";
  EXPECT_EQ(axes(loop + "c += a[y][k] * a[k][x];"), 0b11);
  EXPECT_EQ(axes(loop + "c += a[y][k];"), 0b01);
  EXPECT_EQ(axes(loop + "c += a[y][(x + k) % n];"), 0b01);
  EXPECT_EQ(axes(loop + "c += a[y - k][x];"), 0b10);
  EXPECT_EQ(axes(loop + "c += a[y + k][x + k];"), 0);
  EXPECT_EQ(axes(loop + "c = t[c];"), 0);
  EXPECT_EQ(axes(loop + "if (own > k) c += t[k];"), 0);
  EXPECT_EQ(axes(loop + "s[x] = t[k];"), 0);
  EXPECT_EQ(axes("for (int k = t[x]; k < t[x + 1]; k++) c += a[y][k];"), 0);
  EXPECT_EQ(axes("c = t[0];"), 0);
}

TEST(Jam, RepeatsOnlyWhatRowsDisagreeOn) {
  const Kernel jammed = jam_rows(with_body(R"(
    for (int k = 0; k < n; k++) c += a[y][k] * t[k + x];
    for (int k = 0; k < y; k++) c += t[k];)"),
                                 3);
  verify(jammed, "jamming");
  std::map<Op, int> counts;
  walk(jammed, [&](const Instr& instr) { counts[instr.op]++; });
  EXPECT_EQ(counts[Op::Loop], 1 + 3);
  EXPECT_EQ(counts[Op::Gather], 3 + 1 + 3);
  EXPECT_EQ(counts[Op::Write], 3);
}

TEST(Updates, TellHowAnOutputChanges) {
  const auto kind = [](const std::string& body) { return Updates(with_body(body)).kind(4); };
  EXPECT_EQ(kind("c = own + 1;"), Update::Always);
  EXPECT_EQ(kind("c *= own;"), Update::Always);
  EXPECT_EQ(kind("if (c > own + 9) c = 9;"), Update::Compared);
  EXPECT_EQ(kind("if (own > 0) c *= 2;"), Update::Guarded);
  EXPECT_EQ(kind("if (own > 0) c += own;"), Update::Increment);
}

class Halos : public testing::Test {
 protected:
  Halos() {
    kernel.add_param({.role = Role::Input, .layout = Layout::of(Type::I32, 2)});
    kernel.add_param({.role = Role::Output, .layout = Layout::of(Type::I32)});
  }

  Value look(Value value, int8_t x, int8_t y = 0) {
    const Offset offset{{x, y}};
    return builder.emit({.op = Op::Neighbour, .bits = offset.bits(), .args = {value}}, value.type);
  }

  HaloAnalysis::Node node_of(Value value) const {
    const HaloAnalysis halos(kernel);
    return halos.nodes()[halos.origin(value)];
  }

  Kernel kernel;
  Builder builder{kernel};
};

TEST_F(Halos, AddUpAlongEachPathToAWrite) {
  const Value a = builder.read(0, 0);
  const Value b = builder.add(a, look(a, -1));
  const Value c = builder.add(look(b, -1), look(b, 1, 3));
  const Value unused = builder.add(b, b);
  builder.write(1, 0, c);

  EXPECT_EQ(node_of(c).halo, Halo{});
  EXPECT_EQ(node_of(b).halo, (Halo{{1, 0}, {1, 3}}));
  EXPECT_EQ(HaloAnalysis(kernel).halo(), (Halo{{2, 0}, {1, 3}}));
  EXPECT_EQ(node_of(b).depth, 1U);
  EXPECT_EQ(node_of(unused).depth, std::nullopt);
  EXPECT_EQ(HaloAnalysis(kernel).depth(), 2U);
}

TEST_F(Halos, AreOneForTheFieldsOfAnElementAndTheUsersOfAnArray) {
  const uint32_t array = kernel.add_array({Type::I32, 1});
  const Value zero = builder.integer(Type::I32, 0);
  const Value seen = builder.read(0, 0);
  const Value own = builder.read(0, 1);
  const Value stored = look(seen, 0, -2);
  builder.array_store(array, zero, stored);
  builder.write(1, 0, builder.add(own, look(builder.array_load(array, zero), 1)));

  EXPECT_EQ(node_of(stored).halo, (Halo{{0, 0}, {1, 0}}));
  EXPECT_EQ(node_of(seen).depth, 2U);
  EXPECT_EQ(node_of(own).halo, (Halo{{0, 2}, {1, 0}}));
  EXPECT_EQ(node_of(own).depth, 0U);
}

TEST_F(Halos, RefuseAnArrayOnBothSidesOfANeighbour) {
  const uint32_t array = kernel.add_array({Type::I32, 1});
  const Value zero = builder.integer(Type::I32, 0);
  builder.array_store(array, zero, look(builder.array_load(array, zero), 1));
  EXPECT_THROW(HaloAnalysis{kernel}, std::logic_error);
}

}  // namespace
}  // namespace freshet::ir
