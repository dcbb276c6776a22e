freshet_part(opencl USES backend)
