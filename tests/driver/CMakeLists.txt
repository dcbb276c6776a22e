freshet_unit_test(driver USES cuda opencl vendor)
