freshet_test_program(faults)
freshet_add_kernels(faults_test faults.br)

freshet_backend_tests(faults COMMAND faults_test --gtest_brief=1 BACKENDS cuda cpu)
# PoCL is slow to start, so it takes the cases in which a device with its own memory differs most.
freshet_backend_tests(faults COMMAND faults_test --gtest_brief=1
  --gtest_filter=OutOfMemory.*:*Each*/always_copy_once:*Each*/always_launch_once BACKENDS opencl)
