freshet_unit_test(cpu USES cpu check lower)
