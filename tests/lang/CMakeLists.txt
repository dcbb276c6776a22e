freshet_unit_test(lang USES lang)
