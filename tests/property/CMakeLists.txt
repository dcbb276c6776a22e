file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(property_test ${sources})
freshet_configure(property_test)
set_target_properties(property_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
freshet_add_kernels(property_test pieces.br grids.br rows.br tallies.br)

# Every merged kernel is a compilation, which takes PoCL a second. Its own cache is not safe for
# processes that compile one kernel at the same time.
set(apart POCL_KERNEL_CACHE=0)
freshet_backend_tests(random-calls COMMAND property_test calls 1 60 BACKENDS cuda cpu)
freshet_backend_tests(random-calls COMMAND property_test calls 1 3 BACKENDS opencl ENVIRONMENT ${apart})
freshet_backend_tests(random-tallies COMMAND property_test tallies 1 30 BACKENDS cuda cpu)
freshet_backend_tests(random-tallies COMMAND property_test tallies 1 2 BACKENDS opencl ENVIRONMENT ${apart})
freshet_backend_tests(random-rows COMMAND property_test rows 1 24 BACKENDS cuda cpu)
freshet_backend_tests(random-rows COMMAND property_test rows 1 4 BACKENDS opencl ENVIRONMENT ${apart})
freshet_backend_tests(random-stencils COMMAND property_test stencils 1 30 BACKENDS cuda cpu)
freshet_backend_tests(random-stencils COMMAND property_test stencils 1 4 BACKENDS opencl ENVIRONMENT ${apart})
freshet_backend_tests(random-grids COMMAND property_test grids 1 100 BACKENDS cuda cpu)
freshet_backend_tests(random-grids COMMAND property_test grids 1 5 BACKENDS opencl ENVIRONMENT ${apart})
