freshet_unit_test(lower USES lower)
