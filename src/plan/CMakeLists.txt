freshet_part(plan USES ir)
add_subdirectory(grid)
