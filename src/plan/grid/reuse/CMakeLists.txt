freshet_part(reuse USES grid)
