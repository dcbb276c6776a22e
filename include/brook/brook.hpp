// The header that BrookGPU programs include.
#ifndef FRESHET_BROOK_BROOK_HPP
#define FRESHET_BROOK_BROOK_HPP

// Programs expect these.
#include <pthread.h>

#include <cstdio>
#include <iostream>
#include <vector>
#ifdef _OPENMP
#include <omp.h>
#endif

// BrookGPU's `Stream` is what `->` gives, and Brook+'s is a template. Whichever header comes first
// decides, so include <brook/brook.h> before this one to have Stream<T>.
#ifdef FRESHET_BROOK_STREAM_H
#include "brt.hpp"
#else
#define Stream TypedStream
#include "brt.hpp"
#undef Stream
namespace brook {
typedef StreamInterface Stream;
}
#endif

#endif
