// Every operation of the API, given every kind of unfit stream in each of its places.
#include <brook/Device.h>
#include <freshet/collectives.h>
#include <freshet/exceptions.h>
#include <freshet/files.h>
#include <freshet/interop.h>
#include <freshet/measure.h>
#include <freshet/module.h>
#include <freshet/rows.h>

#include <brook/brt.hpp>
#include <climits>
#include <functional>

#include "steps.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using Ints = brook::Stream<int>;

// What an operation makes of a stream that is sound, but empty or of another shape than the rest.
enum Takes : unsigned { kNeither = 0, kEmpty = 1, kAnyShape = 2, kBoth = 3 };

struct Operation {
  const char* name;
  unsigned takes;
  // `a` and `b` are sound lines of four elements.
  void (*run)(const Ints& unfit, const Ints& a, const Ints& b);
};

int host[64];

Kernel plus_from_string() {
  return Module("kernel void plus(int a<>, int b<>, out int r<>) { r = a + b; }").kernel("plus");
}

// Of four elements. An unfit stream of ints stands in for one of another type of that size.
template <class T>
brook::Stream<T> as(const Ints& stream) {
  return static_cast<const brook::stream&>(stream);
}

#define OPERATION(takes, statement)                                                         \
  Operation {                                                                               \
    #statement, takes,                                                                      \
        [](const Ints& x, [[maybe_unused]] const Ints& a, [[maybe_unused]] const Ints& b) { \
          statement;                                                                        \
        }                                                                                   \
  }

const Operation kOperations[] = {
    OPERATION(kBoth, x.read(static_cast<const void*>(host))),
    OPERATION(kBoth, x.write(static_cast<void*>(host))),
    OPERATION(kBoth, x.write(static_cast<void*>(host), "async")),
    OPERATION(kNeither, x.read(std::vector<int>(4))),
    OPERATION(kNeither, x.write(std::vector<int>(4))),
    OPERATION(kBoth, read_rows(x, host, 32)),
    OPERATION(kBoth, write_rows(x, host, 32)),
    OPERATION(kNeither, x.assign(a)),
    OPERATION(kNeither, b.assign(x)),
    OPERATION(kNeither, x.execDomain(2).read(static_cast<const void*>(host))),
    OPERATION(kAnyShape, plus(a, x, b)),
    OPERATION(kBoth, plus(a, a, x)),
    OPERATION(kAnyShape, plus_from_string()(a, x, b)),
    OPERATION(kBoth, plus_from_string()(a, a, x)),
    OPERATION(kNeither, look_up(x, a, b)),
    OPERATION(kNeither, deal(a, x)),
    OPERATION(kAnyShape, total(x, host[0])),
    OPERATION(kNeither, total(a, x)),
    OPERATION(kBoth, (set_to.domainSize(uint4(1)), set_to(0, x))),
    OPERATION(kBoth, Ints odd; keep_odd(x, odd)),
    OPERATION(kAnyShape, streamGatherOp(b, x, Ints{4}, total)),
    OPERATION(kAnyShape, streamGatherOp(b, a, x, total)),
    OPERATION(kBoth, streamGatherOp(x, a, Ints{4}, total)),
    OPERATION(kAnyShape, streamScatterOp(b, x, a, total)),
    OPERATION(kAnyShape, streamScatterOp(b, a, x, total)),
    OPERATION(kBoth, streamScatterOp(x, a, a, total)),
    OPERATION(kBoth, streamPrint(x)),
    OPERATION(kBoth, sum(x)),
    OPERATION(kBoth, summarise(x)),
    OPERATION(kAnyShape, argmin(x)),
    OPERATION(kNeither, inclusive_sum(x, b)),
    OPERATION(kNeither, exclusive_sum(a, x)),
    OPERATION(kNeither, inclusive_scan(total, x, b)),
    OPERATION(kNeither, exclusive_scan(total, a, x, 0)),
    OPERATION(kBoth, sort(x)),
    OPERATION(kNeither, sort_by_key(x, b)),
    OPERATION(kNeither, sort_by_key(b, x)),
    OPERATION(kBoth, histogram(x, blank<unsigned>(4))),
    OPERATION(kBoth, histogram(a, 0, 4, as<unsigned>(x))),
    OPERATION(kNeither, compact(x, a, b)),
    OPERATION(kNeither, compact(a, x, b)),
    OPERATION(kAnyShape, compact(a, a, x)),
    OPERATION(kNeither, compact(a, a, b, as<unsigned>(x))),
};
#undef OPERATION

class Misuse : public testing::Test {
 protected:
  ~Misuse() override { use_exceptions(false); }

  // The message of the error, or nothing. Either way the stream that is only read must be intact.
  static std::string error_of(const Operation& operation, const Ints& unfit) {
    const Ints a = upload(counting(4));
    const Ints b = upload(counting(4));
    std::string message;
    use_exceptions(true);
    try {
      operation.run(unfit, a, b);
    } catch (const Exception& error) {
      message = error.what();
    }
    use_exceptions(false);
    brook::finish();
    for (const Ints& stream : {unfit, a, b}) stream.error();
    EXPECT_TRUE(holds(a, counting(4))) << operation.name;
    return message;
  }

  static void expect_all_to_refuse(const std::function<Ints()>& make, unsigned unless = 0) {
    for (const Operation& operation : kOperations) {
      if ((operation.takes & unless) != 0) continue;
      EXPECT_NE(error_of(operation, make()), "") << operation.name;
    }
  }

  // Asking does not mend it.
  static Ints asked(const Ints& stream) {
    EXPECT_NE(stream.error(), brook::BR_NO_ERROR);
    return stream;
  }
};

TEST_F(Misuse, AHandleWithoutAStreamIsRefusedEverywhere) {
  expect_all_to_refuse([] { return Ints(); });
}

TEST_F(Misuse, ABadDeclarationIsRefusedEverywhere) {
  expect_all_to_refuse([] { return Ints{UINT_MAX, UINT_MAX, UINT_MAX, UINT_MAX}; });
  expect_all_to_refuse([] { return asked(Ints{4, -1}); });
}

TEST_F(Misuse, ABadDomainIsRefusedEverywhere) {
  expect_all_to_refuse([] { return Ints{4}.domain(LLONG_MIN, LLONG_MAX); });
  expect_all_to_refuse([] { return asked(Ints{4}.domain(2, 5)); });
}

TEST_F(Misuse, AnEmptyStreamIsRefusedWhereElementsAreNeeded) {
  expect_all_to_refuse([] { return Ints{0}; }, kEmpty);
  expect_all_to_refuse([] { return Ints{0, UINT_MAX}; }, kEmpty);
}

TEST_F(Misuse, AnEmptyStreamIsNoErrorElsewhere) {
  for (const Operation& operation : kOperations) {
    if ((operation.takes & kEmpty) == 0) continue;
    for (const Ints& empty : {Ints{0}, Ints{3, 0}, Ints{0, 3}}) {
      EXPECT_EQ(error_of(operation, empty), "") << operation.name;
    }
  }
}

TEST_F(Misuse, AnotherShapeIsRefusedWhereShapesMustAgree) {
  expect_all_to_refuse([] { return Ints{3, 3}; }, kAnyShape);
}

TEST_F(Misuse, ExtentsThatOverflowAreBadDeclarations) {
  for (const Shape& shape : {Shape{1LL << 32}, Shape{LLONG_MAX, 2}, Shape{LLONG_MIN},
                             Shape{SIZE_MAX}, Shape{1 << 16, 1 << 16, 1 << 16, 1 << 16},
                             Shape{1U << 31, 1U << 31}, Shape{1, 1, 1, 1, 1}}) {
    for (const Ints& stream : {Ints(shape), wrap(host, shape)}) {
      EXPECT_EQ(stream.error(), brook::BR_ERROR_DECLARATION);
      EXPECT_EQ(stream.size(), 0);
    }
  }
}

TEST_F(Misuse, CornersAndRegionsThatOverflowAreBadParameters) {
  const Ints grid = upload(counting(6), 2, 3);
  const auto expect_marked = [&](const brook::stream& also) {
    EXPECT_EQ(grid.error(), brook::BR_ERROR_INVALID_PARAMATER);
    also.error();
    EXPECT_TRUE(holds(grid, counting(6)));
  };
  const int* const nowhere = nullptr;
  expect_marked(grid.domain(nowhere, nowhere));
  expect_marked(grid.domain(int2(0, 0), nowhere));
  expect_marked(grid.domain(0, 2));
  expect_marked(grid.domain(int2(0, 0), int3(1, 1, 1)));
  expect_marked(grid.domain(long2(0, 0), long2((1L << 32) + 1, 1)));
  expect_marked(grid.domain(uint2(UINT_MAX, 0), uint2(1, 1)));
  expect_marked(grid.domain(int2(1, 0), int2(3, 2)).domain(int2(0, 0), int2(3, 2)));
  expect_marked(grid.execDomain(LLONG_MAX));
  set_to.domainOffset(uint4(UINT_MAX));
  set_to.domainSize(uint4(2));
  set_to(9, grid);
  expect_marked(grid);
}

TEST_F(Misuse, NullPointersAreErrorsOrMeanNothing) {
  const Ints grid = upload(counting(6), 2, 3);
  const auto error_after = [&](const std::function<void()>& use) { return use(), grid.error(); };
  EXPECT_EQ(error_after([&] { read_rows(grid, nullptr, 64); }), brook::BR_ERROR_READ);
  EXPECT_EQ(error_after([&] { write_rows(grid, nullptr, 64); }), brook::BR_ERROR_WRITE);
  EXPECT_EQ(error_after([&] { grid.write(nullptr, "async"); }), brook::BR_ERROR_WRITE);
  EXPECT_EQ(error_after([&] { grid.domain(int2(0, 0), int2(1, 1)).read(nullptr); }),
            brook::BR_ERROR_READ);
  EXPECT_TRUE(holds(grid, counting(6)));

  EXPECT_EQ(wrap<int>(nullptr, {4}).error(), brook::BR_ERROR_DECLARATION);
  EXPECT_EQ(wrap<int>(nullptr, {0}).error(), brook::BR_NO_ERROR);
  EXPECT_EQ(brook::stream(static_cast<const brook::StreamType*>(nullptr), 4).error(),
            brook::BR_ERROR_DECLARATION);
  EXPECT_EQ(brook::getDevices(nullptr, nullptr), nullptr);
  EXPECT_NE(brook::useDevices(nullptr, 1, nullptr), nullptr);
}

TEST_F(Misuse, UnfitStreamsCanBeDescribedButNotLentOrSaved) {
  for (const Ints& unfit : {Ints(), asked(Ints{-1})}) {
    EXPECT_EQ(unfit.size(), 0);
    EXPECT_EQ(unfit.extent(9), 1);
    EXPECT_EQ(streamSize(unfit).x, 0);
    EXPECT_EQ(unfit.domain(0, 1).size(), 0);
    EXPECT_EQ(Loan<int>(unfit).data(), nullptr);
    EXPECT_THROW(save_npy(testing::TempDir() + "unfit.npy", unfit), FileError);
    EXPECT_THROW(save_png(testing::TempDir() + "unfit.png", as<float>(unfit)), FileError);
    unfit.error();
  }
}

}  // namespace
}  // namespace freshet::test
