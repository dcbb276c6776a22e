freshet_unit_test(support USES support)
