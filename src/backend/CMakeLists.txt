freshet_part(backend USES plan)
foreach(part host check cpu gpu vendor cuda opencl registry)
  add_subdirectory(${part})
endforeach()
