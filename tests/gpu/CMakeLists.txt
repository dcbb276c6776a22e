freshet_unit_test(gpu USES gpu cuda opencl vendor check lower)
