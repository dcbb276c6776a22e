# Provides freshet_add_kernels() and the targets Freshet::brook, Freshet::brcc and Freshet::freshet.
include(${CMAKE_CURRENT_LIST_DIR}/FreshetTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Kernels.cmake)
