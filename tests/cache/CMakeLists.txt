freshet_unit_test(cache USES backend)
