freshet_unit_test(diagnostics USES lower)
