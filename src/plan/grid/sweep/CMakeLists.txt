freshet_part(sweep USES grid)
