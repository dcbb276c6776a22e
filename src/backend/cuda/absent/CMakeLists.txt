freshet_part(cuda USES backend)
