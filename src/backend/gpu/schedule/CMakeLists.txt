freshet_part(schedule USES plan)
add_subdirectory(sweep)
add_subdirectory(reuse)
add_subdirectory(resident)
