freshet_part(plan USES graph)
