freshet_unit_test(plan USES lower plan)
