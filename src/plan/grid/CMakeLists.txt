freshet_part(grid USES plan)
