freshet_unit_test(cpu USES cpu check lower)
target_compile_definitions(cpu_test PRIVATE FRESHET_LLC="${FRESHET_LLC}")
