# freshet_example(NAME [argument...] [BACKENDS backend...]): NAME/NAME.br and NAME/main.cpp, tested
# with the arguments.
function(freshet_example name)
  add_executable(${name} ${name}/main.cpp)
  freshet_configure(${name})
  freshet_add_kernels(${name} ${name}/${name}.br)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  freshet_backend_tests(example-${name} COMMAND ${name} ${ARGN})
endfunction()

freshet_example(heat 128 /dev/null)
freshet_example(life 24 100 /dev/null)
freshet_example(wave 77 /dev/null)
freshet_example(search ${PROJECT_SOURCE_DIR}/LICENSE)
freshet_example(linear_systems 300)
freshet_example(letters ${PROJECT_SOURCE_DIR}/LICENSE)

# More sweeps make a stricter test, which would take the interpreter too long.
freshet_example(potts 20 500 /dev/null BACKENDS cuda opencl cpu)
freshet_backend_tests(example-potts COMMAND potts 16 100 /dev/null BACKENDS check)

freshet_example(particles 10 300 BACKENDS cuda opencl cpu)
freshet_backend_tests(example-particles COMMAND particles 7 50 BACKENDS check)

# PoCL takes half a minute over it, and the interpreter longer.
freshet_example(inversion 32 12 /dev/null BACKENDS cuda cpu)

# It reads its output back, so each back end has a file of its own.
set(picture ${PROJECT_SOURCE_DIR}/docs/images/wave.png)
freshet_example(poster ${picture} poster-check.png BACKENDS check)
foreach(backend cuda opencl cpu)
  freshet_backend_tests(example-poster COMMAND poster ${picture} poster-${backend}.png
    BACKENDS ${backend})
endforeach()

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cublas)
  freshet_example(layer BACKENDS cuda)
  target_link_libraries(layer PRIVATE CUDA::cublas CUDA::cudart_static)
endif()
