// Runs of stencil calls, which can be stepped plainly or swept.
#pragma once

#include <map>
#include <string>

#include "gpu/problem.h"

namespace freshet::test {

struct StencilCall {
  std::string_view source;
  std::string streams;  // a letter for each operand; a capital names a table of 64 elements
  std::vector<int32_t> scalars;
};

using StencilLoop = std::vector<StencilCall>;

StencilLoop heat(int steps);                             // five points, clamped
StencilLoop nine_point(int steps);                       // doubles, and a scalar that changes
StencilLoop life(int steps, const plan::Shape& space);   // bytes on a torus
StencilLoop potts(int steps, const plan::Shape& space);  // a checkerboard, with companion seeds
StencilLoop wave(int steps);      // two kernels, two fields and a coefficient
StencilLoop leapfrog(int steps);  // three buffers, so that an early step is stored too
StencilLoop drift(int steps, const plan::Shape& space);  // lopsided; x wraps and y is clamped
StencilLoop oddments(int steps);  // private arrays, branches, far gathers and structs
StencilLoop fenced(int steps);    // tests its row against bounds, some of which move
StencilLoop guarded(int steps);   // assigns under a condition on the row and the step
StencilLoop line(int steps);      // rank 1
StencilLoop cube(int steps, const plan::Shape& space);  // rank 3; z wraps
// Structs of 3, 8 and 9 words, the last of mixed types, and one of which little is read.
StencilLoop flock(int steps);
StencilLoop lattice(int steps,
                    const plan::Shape& space);  // rank 3; 7 fields, each with its own way

// The loop's calls as one kernel.
class Sweep {
 public:
  Sweep(StencilLoop loop, const plan::Shape& space);

  const KernelPointer& kernel() const { return kernel_; }

  // Requires that the device leaves in each stream what the interpreter does, call by call. The
  // inputs lie in arrays that are `margin` wider than the space.
  void expect_as_stepped(backend::Device& device, uint32_t margin = 0) const;

 private:
  struct Operand {
    char stream;
    bool is_written;
  };

  plan::Shape shape_of(char stream) const;
  void step_plainly(std::map<char, Bytes>& first, std::map<char, Bytes>& last) const;

  StencilLoop loop_;
  plan::Shape space_;
  std::vector<Operand> operands_;
  KernelPointer kernel_;
};

}  // namespace freshet::test
