freshet_part(registry USES cuda opencl cpu check)
