// Device::copy_together: many small copies as one launch.
#pragma once

#include "backend/gpu/loaded_kernel.h"

namespace freshet::backend::gpu {

class Copier {
 public:
  explicit Copier(Workspace& workspace) : workspace_(workspace), bounce_(workspace.driver) {}

  void copy(std::span<const Piece> pieces);

 private:
  void copy_each(std::span<const Piece> pieces);
  void copy_by_kernel(std::span<Piece> pieces);
  void copy_between_two_buffers(std::span<const Piece> pieces);
  void copy_through_bounce_buffer();

  Workspace& workspace_;
  Scratch bounce_;
  std::unique_ptr<LoadedKernel> loaded_;
  // Kept only for their capacity.
  std::vector<Piece> pieces_;
  std::vector<Piece> crossings_;
};

}  // namespace freshet::backend::gpu
