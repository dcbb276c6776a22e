freshet_unit_test(ir USES lower plan)
