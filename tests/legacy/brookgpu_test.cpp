// A BrookGPU host: no generated header, and prototypes written by hand.
#include <gtest/gtest.h>

#include <brook/brook.hpp>

// From brookgpu.br.
void shift(brook::stream at, float2 by, brook::stream r);
void bsearch(brook::stream a, float& r);
float halve(int a);
void make_ramps(brook::stream* plane, brook::stream* line);
void add_reversed(brook::stream a);
void first(brook::stream value, brook::stream r);
void both(brook::stream table, brook::stream r);
void land_roughly(brook::stream at, brook::stream all);

// From brook_plus.br, whose kernels are objects.
void stamp(brook::stream base, brook::stream r);
void upper(brook::stream bounds, brook::stream r);

namespace {

// A name of the library, which is free since the namespace is closed.
int bind() { return 1; }

template <class T>
std::vector<T> contents(const brook::stream& handle) {
  std::vector<T> values(handle.size());
  streamWrite(handle, values.data());
  EXPECT_EQ(handle.error(), brook::BR_NO_ERROR) << handle.errorLog();
  return values;
}

TEST(Prototypes, LinkWithKernelsOfEitherDialect) {
  const brook::stream numbers(brook::getStreamType<int>(), 3, -1);
  stamp(numbers, numbers);
  EXPECT_EQ(contents<int>(numbers), (std::vector{0, 1, 2}));

  const brook::stream reals(__BRTFLOAT, 3, -1);
  const float given[] = {1, 20, 300};
  streamRead(reals, given);
  add_reversed(reals);
  EXPECT_EQ(contents<float>(reals), (std::vector<float>{301, 40, 301}));
  float total = 0;
  bsearch(reals, total);
  EXPECT_EQ(total, 642);
  EXPECT_EQ(halve(bind()), 0.5);
}

template <class T>
brook::stream line_of(const std::vector<T>& values) {
  const brook::stream line = brook::stream::create<T>(values.size());
  line.read(values.data());
  return line;
}

TEST(OtherWidths, UseTheComponentsThatBothSidesHave) {
  const brook::stream pairs = line_of<float2>({{1, 2}, {3, 4}, {5, 6}});
  const brook::stream r = brook::stream::create<float>(3);
  first(pairs, r);
  EXPECT_EQ(contents<float>(r), (std::vector<float>{1, 3, 5}));
  both(pairs, r);
  EXPECT_EQ(contents<float>(r), (std::vector<float>{3, 7, 11}));
  first(r, pairs);
  EXPECT_EQ(contents<float2>(pairs), (std::vector<float2>{{3, 2}, {7, 4}, {11, 6}}));

  const brook::stream integers = line_of<int2>({{10, 20}, {30, 40}});
  stamp(integers, integers);
  EXPECT_EQ(contents<int2>(integers), (std::vector<int2>{{10, 20}, {31, 40}}));
  stamp(line_of<float>({1, 2}), integers);
  EXPECT_EQ(integers.error(), brook::BR_ERROR_INVALID_PARAMATER);
}

// The scatter gives four instances, which read elements 0, 0, 1 and 2.
TEST(OldRules, HoldForInstancesResizingScattersAndNumbers) {
  const brook::stream all = brook::stream::create<float>(4);
  land_roughly(line_of<float>({-5, 1, 99}), all);
  EXPECT_EQ(contents<float>(all), (std::vector<float>{10, 11, 0, 12}));
}

TEST(Prototypes, TakeAStructThatIsDescribedByItsFields) {
  const brook::stream r = brook::stream::create<float>(1);
  upper(line_of<float2>({{1, 2}}), r);
  EXPECT_EQ(contents<float>(r), std::vector<float>{2});
}

TEST(Iterators, FollowTheAxesOrAdvanceTogether) {
  brook::stream plane;
  brook::stream line;
  make_ramps(&plane, &line);
  const std::vector<float2> want = {{100, 10}, {100.5, 10}, {101, 10}, {101.5, 10},
                                    {100, 5},  {100.5, 5},  {101, 5},  {101.5, 5}};
  EXPECT_EQ(contents<float2>(plane), want);
  EXPECT_EQ(contents<float3>(line), (std::vector<float3>{{0, 0, 0}, {1, 2, -3}}));

  shift(brook::iter(__BRTFLOAT2, 2, 4, -1, -1.0F, 10.0F, 1.0F, 0.0F, -1), float2(101, 0), plane);
  EXPECT_EQ(contents<float2>(plane), want);
}

TEST(StreamInterface, DescribesEnoughToMakeAnother) {
  struct Seven {
    float values[7];
  };
  const brook::stream first = brook::stream::create<Seven>(2, 5);
  const brook::Stream* interface = first;
  ASSERT_EQ(interface->getFieldCount(), 2);
  const brook::StreamType fields[] = {first->getIndexedFieldType(0), first->getIndexedFieldType(1),
                                      __BRTNONE};
  EXPECT_EQ(fields[1], __BRTFLOAT3);
  ASSERT_EQ(first->getDimension(), 2);
  const brook::stream second(fields, first->getExtents()[0], first->getExtents()[1], -1);
  second.assign(first);
  EXPECT_EQ(second.error(), brook::BR_NO_ERROR);
  EXPECT_EQ(streamSize(second), float4(5, 2));
  EXPECT_EQ(brook::stream::create<fixed3>(1)->getIndexedFieldType(0), __BRTFIXED3);
}

TEST(Lifecycle, DescribesTheDeviceAndOffersInfinity) {
  char* description = nullptr;
  int threads = 0;
  brook::initialize("dx9", nullptr, &description, &threads);
  EXPECT_STRNE(description, "");
  EXPECT_GT(threads, 0);
  free(description);
  EXPECT_STREQ(brook::runtimeTargets()[0], "cpu");
  EXPECT_EQ(contents<float>(*brook::sentinelStream(2)), std::vector{INFINITY});
  EXPECT_EQ(brook::sentinelStream(2)->rank(), 2);
  brook::finalize();
}

}  // namespace
