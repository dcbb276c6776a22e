freshet_part(grid USES plan)
add_subdirectory(sweep)
add_subdirectory(reuse)
